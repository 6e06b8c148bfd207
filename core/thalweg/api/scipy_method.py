"""Any Thalweg algorithm as a `method` of `scipy.optimize.minimize`."""

import inspect
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from thalweg.api import lookup
from thalweg.api.run import Arguments, minimize
from thalweg.api.solve import solve
from thalweg.errors import InputError, suggest
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.stopping import Rule, calling_back
from thalweg.options import option
from thalweg.problems.space import Space
from thalweg.result import Progress, Result, Stop

_ALIASES = {"maxfev": "budget", "maxfun": "budget", "maxiter": "iterations", "disp": "progress"}
_ALIASES |= {"tol": "tolerance"}
_UNUSED = ("hess", "hessp")
_STOPPED_BY_CALLBACK = 99  # SciPy's status


def scipy_method(algorithm: lookup.AlgorithmLike = "auto", **defaults: Any) -> Callable[..., Any]:
    """Return a method for `scipy.optimize.minimize(f, x0, method=scipy_method("pso"))`.

    SciPy's `options`, like `defaults` here, are keywords of `thalweg.minimize`; `maxfev`, `maxfun`,
    `maxiter`, `tol` and `disp` are understood too. `hess` and `hessp` are not used. As with SciPy's
    own methods, the callback follows each iteration, a start outside the bounds is moved inside,
    and a run that `maxiter` or the callback ends is no success.
    """
    chosen = lookup.algorithm(algorithm)

    def method(
        fun: Callable[..., Any],
        x0: Any,
        *,
        jac: Callable[..., Any] | None = None,
        bounds: Any = None,
        callback: Callable[..., Any] | None = None,
        **options: Any,
    ) -> Any:
        keywords = _translated(defaults) | _translated(options)
        between = _Iterations(keywords.pop("iterations", None), callback and _adapted(callback))
        if isinstance(bounds, list | tuple) and len(bounds) == 1:
            bounds = list(bounds) * np.size(x0)
        space = Space(bounds, x0)
        start = np.clip(space.read(x0, inside=False), space.low, space.high)
        given = Arguments(fun, bounds, x0=start, gradient=jac, **keywords)
        return _as_scipys(solve(given.problem(), chosen, given, between))

    return method


@attrs.frozen
class _Iterations:
    """The stopping rule of SciPy's `maxiter` and callback, which count in iterations."""

    maxiter: int | None = option(None, "The most iterations", ge=0)
    callback: Rule | None = None

    def __call__(self, gate: Gate) -> Stop | None:
        stop = self.callback(gate) if self.callback and gate.ledger.nit else None
        return stop or (Stop.ITERATIONS if gate.ledger.nit == self.maxiter else None)


def _translated(options: dict[str, Any]) -> dict[str, Any]:
    given = {"f", "x0", "bounds", "gradient", "algorithm"}
    known = [*(inspect.signature(minimize).parameters.keys() - given), *_ALIASES, *_UNUSED]
    for key in options.keys() - known:
        raise InputError(
            f'There is no option "{key}". {suggest(key, known)}Options are keywords of '
            'thalweg.minimize; those of an algorithm go in its spec, as in "pso:size=50".'
        )
    return {_ALIASES.get(key, key): value for key, value in options.items() if key not in _UNUSED}


def _adapted(callback: Callable[..., Any]) -> Rule:
    """Call back in either of SciPy's two ways. Only `StopIteration` ends the run, as there."""
    try:
        wants_result = "intermediate_result" in inspect.signature(callback).parameters
    except ValueError:  # Some built-in functions have no signature.
        wants_result = False

    def report(progress: Progress) -> None:
        if wants_result:
            callback(intermediate_result=_record(progress._asdict()))
        else:
            callback(progress.x)

    return calling_back(report)


def _as_scipys(result: Result) -> Any:
    is_stopped = result.stop is Stop.CALLBACK
    success = result.success and not is_stopped
    status = _STOPPED_BY_CALLBACK if is_stopped else int(not success)
    fields = result.fields() | {"success": success, "status": status}
    # SciPy cannot print an empty dict, and would print a tuple whole where it shortens an array.
    fields["history"] = np.fromiter(result.history, dtype=object)
    return _record({k: v for k, v in fields.items() if not isinstance(v, dict) or v})


def _record(fields: dict[str, Any]) -> Any:
    import scipy.optimize

    OptimizeResult: Any = scipy.optimize.OptimizeResult  # A dict, which its stubs forget.
    return OptimizeResult(fields)
