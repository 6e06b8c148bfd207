"""What a run reports, at its end and along the way."""

import enum
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import attrs

from thalweg.files import plain


class Stop(enum.StrEnum):
    """Why a run ended."""

    BUDGET = "budget"
    GOAL = "goal"
    SECONDS = "seconds"
    ITERATIONS = "iterations"
    CONVERGED = "converged"
    EXHAUSTED = "exhausted"
    DIVERGED = "diverged"
    STALLED = "stalled"
    CALLBACK = "callback"
    INTERRUPTED = "interrupted"
    ERROR = "error"

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def message(self) -> str:
        """The reason as a sentence."""
        return _MESSAGES[self]


_MESSAGES = {
    Stop.BUDGET: "The budget is spent.",
    Stop.GOAL: "The goal is reached.",
    Stop.SECONDS: "The time is up.",
    Stop.ITERATIONS: "The limit on iterations is reached.",
    Stop.CONVERGED: "The search converged.",
    Stop.EXHAUSTED: "Every point of the space has been evaluated.",
    Stop.DIVERGED: "The search diverged: it asked for a point that is not finite.",
    Stop.STALLED: "The search stalled: it went on without evaluating anything new.",
    Stop.CALLBACK: "The callback stopped the run.",
    Stop.INTERRUPTED: "The run was interrupted.",
    Stop.ERROR: "An error ended the run.",
}


class Improvement(NamedTuple):
    """A new best value, with the budget and the time spent when it was found.

    `violation` is 0 for a feasible point.
    """

    spent: float
    seconds: float
    fun: float
    violation: float


class Progress(NamedTuple):
    """What a callback is given: the best so far, and the work done.

    With several objectives, `x` and `fun` are those of the front so far.
    """

    x: Any
    fun: Any
    violation: float
    spent: float
    nfev: int
    nit: int
    seconds: float


class TrialSource(Protocol):
    """Where a result's trials are kept until someone asks for them."""

    def rows(self, with_known: bool = False) -> list[dict[str, Any]]:
        """Return a flat dict for each evaluation."""


@attrs.frozen(kw_only=True, eq=False)
class Result:
    """The outcome of a run, under SciPy's names where SciPy has one.

    Attributes:
        x: The best point: an array, or a dict where the variables have names.
        fun: The objective at `x`, in the user's sign and units; NaN if no value was valid.
        success: Whether the answer can be trusted; if not, `message` gives the cause.
        message: The outcome in words.
        stop: Why the run ended.
        nfev: The points at which the objective was evaluated, those stopped early included.
        njev: The gradients and Jacobians that the problem itself supplied.
        nit: The algorithm's iterations.
        spent: The part of `budget` that was used.
        budget: The evaluations that were allowed.
        failures: The evaluations that gave no finite value.
        reused: The evaluations that a journal answered; they are part of `nfev` and `njev`.
        rechecks: The calls that tested a journal's values; they are outside `nfev` and the budget.
        violation: The most by which `x` breaks a constraint.
        constraints: Their values at `x`: an array, or a dict where any has a name.
        extras: Those of the `Outcome` at `x`.
        feasible: Whether `x` meets the constraints, rounding aside where that cannot be avoided.
        handling: How the core handled constraints for an algorithm that knows none.
        seconds: The time taken.
        seed: The seed that repeats this run.
        stage: The part of a chain or portfolio that found `x`.
        stderr: The standard error of `fun` if it is noisy, or of each parameter of a fit.
        covariance: The covariance of the parameters of a fit.
        metrics: The problem's own scores, such as a network's test error.
        model: What was learned, such as the network with the best validation loss.
        history: The improvements; those within 2% of the same `spent` are merged.
    """

    x: Any
    fun: float
    success: bool
    message: str
    stop: Stop
    nfev: int
    njev: int
    nit: int
    spent: float
    budget: int
    failures: int
    violation: float
    seconds: float
    seed: int
    constraints: Any = attrs.field(default=None, repr=False)
    extras: Mapping[str, Any] = attrs.field(factory=dict, repr=False)
    feasible: bool = True
    reused: int = 0
    rechecks: int = 0
    handling: str | None = None
    stage: str | None = None
    stderr: Any = None
    covariance: Any = attrs.field(default=None, repr=False)
    metrics: Mapping[str, Any] = attrs.field(factory=dict)
    model: Any = attrs.field(default=None, repr=False)
    history: tuple[Improvement, ...] = attrs.field(default=(), repr=False)
    log: TrialSource | None = attrs.field(default=None, repr=False)

    @functools.cached_property
    def trials(self) -> list[dict[str, Any]]:
        """A flat dict for each of the first 10,000 evaluations; a journal has them all.

        Each has `id`, the variables, `value`, `status` ("ok", "infeasible", "failed" or "known"),
        `seconds`, the constraints and the extras. A column whose name is taken gets a prefix.
        """
        return [] if self.log is None else self.log.rows()

    def fields(self) -> dict[str, Any]:
        """Return the fields by name, without the trials."""
        return attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("log"))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as strict JSON data, without `model`; NaN becomes None."""
        fields = self.fields()
        del fields["model"]
        fields["stop"] = self.stop.value
        fields["history"] = [entry._asdict() for entry in self.history]
        return {name: plain(value) for name, value in fields.items()}
