"""Nevergrad's registry of optimisers."""

import threading
from collections.abc import Collection
from importlib import metadata
from typing import Any, ClassVar

import numpy as np

import thalweg
from thalweg_bridges._shared.library import Library, Steps
from thalweg_bridges._shared.options import is_plain, keyword_defaults
from thalweg_bridges._shared.run import Run

WITH_METAMODEL = """
    *MetaModel* BAR4 CMAILL CMandAS2 Carola[1-79] Carola15 ?Carola6 *CSEC* DS[24569] MetaNGOpt10
    NGDSRW NGOpt NGOpt[0-9RS]* NGOptF[25] NgDS* NgIoh* NgLglr NgLn NgRS Wiz
""".split()  # noqa: SIM905
"""The methods that fit a surrogate, or choose one that does for some dimensions and budgets."""

WITH_FMIN2 = """
    *Fmin2 Carola[89] Carola1[03] FCarola6 CSEC11 NGDSRW NGOpt NGOpt39 NGOptF5 NGOptRW NgDS?* NgIoh
    NgIoh9 NgIoh[12][0-9]* NgIoh[LMRT]* NgLglr NgLn NgRS Wiz
""".split()  # noqa: SIM905
"""Those that run pycma's own loop, or may choose to."""

WITH_DIRECT_SEARCH = ("DS[245689]", "DS14", "MultiDS", "Chain*DS*")
"""Those that turn to another solver while a stochastic direct search is still taking its step."""


class Nevergrad(Library):
    """Nevergrad's optimisers: two-points differential evolution, (1+1) and hundreds of others."""

    name = package = "nevergrad"
    title = "Nevergrad"
    default = "TwoPointsDE"
    conduct = "draws globally"
    requires: ClassVar = {
        "ax": ("AX", "AXP"),
        "bayes_optim": ("BayesOptimBO", "NGOptF", "PCABO*"),
        "fcmaes": ("FCMA*",),
        "pybobyqa": ("BOBYQA",),
        "pySOT": ("pysot",),
        "smac": ("NGOptF3", "SMAC3"),
    }

    def catalogue(self) -> dict[str, Any]:
        import nevergrad

        # One name is registered with a space at its end, which a spec cannot hold.
        return {name.strip(): entry for name, entry in nevergrad.optimizers.registry.items()}

    def refusals(self) -> dict[str, Collection[str]]:
        refused: dict[str, Collection[str]] = {}
        is_numpy_strict = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
        if is_numpy_strict and metadata.version(self.package) == "1.0.12":
            refused["its surrogate needs a NumPy older than 2.4"] = WITH_METAMODEL
        return refused | {
            "it lets pycma seed itself from the clock, so runs cannot be repeated": WITH_FMIN2,
            "it lets NLopt seed itself from the clock; use the entry nlopt": ["NLOPT_*"],
            "it needs a pymoo older than 0.6; use the entry pymoo": ["Pymoo*"],
            "it draws from np.random on a thread that cannot be paused": WITH_DIRECT_SEARCH,
        }

    def defaults(self, method: str) -> dict[str, object]:
        entry = self.catalogue()[method]
        own = keyword_defaults(entry, ["budget"]) if isinstance(entry, type) else entry.config()
        # Some words stand for numbers, as in popsize="standard", so a word may be any value.
        loose = {k: None if isinstance(v, str) else v for k, v in own.items() if is_plain(v)}
        return loose | {"num_workers": None}

    def solve(self, method: str, given: dict[str, Any], run: Run) -> Steps:
        import nevergrad

        entry, workers = self.catalogue()[method], given.pop("num_workers", None)
        if given and not isinstance(entry, type):
            entry, given = type(entry)(**entry.config() | given), {}
        space = nevergrad.p.Array(init=run.x0, lower=run.task.lower, upper=run.task.upper)
        space.random_state = np.random.RandomState(run.seed)
        optimizer = entry(space, budget=run.budget, num_workers=workers or 1, **given)
        size = workers or _population(optimizer)
        asked: list[Any] = []
        values: Any = []
        # Solvers that own their loop get a thread, which would keep the process alive. One that
        # starts during a step is this run's, since the quarantine lets one run step at a time.
        threads: set[Any] = set()
        try:
            for spent in range(0, run.budget, size):
                before = threading.enumerate()
                try:
                    for candidate, value in zip(asked, values, strict=True):
                        optimizer.tell(candidate, value)
                    asked = [optimizer.ask() for _ in range(min(size, run.budget - spent))]
                finally:
                    threads.update(set(threading.enumerate()).difference(before))
                values = yield [candidate.value for candidate in asked]
        finally:
            for thread in threads:
                if type(thread).__module__.startswith(self.package):
                    thread.stop()
                    thread.join(1)


def _population(optimizer: Any) -> int:
    """The size of a generation, for the optimisers that tell it."""
    if optimizer.no_parallelization:
        return 1
    size = getattr(optimizer, "llambda", None)
    return size if isinstance(size, int) and size > 0 else 1


@thalweg.hookimpl
def thalweg_algorithm() -> Library:
    """Offer the library, which the option `method` then picks from."""
    return Nevergrad()
