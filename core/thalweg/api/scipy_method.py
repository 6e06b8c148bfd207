"""Any Thalweg algorithm as a `method` of `scipy.optimize.minimize`."""

import inspect
from collections.abc import Callable
from typing import Any

import attrs

from thalweg.api import lookup
from thalweg.api.run import minimize
from thalweg.errors import InputError, suggest
from thalweg.result import Progress, Stop
from thalweg.search.driver import MESSAGES


def scipy_method(algorithm: lookup.AlgorithmLike = "auto", **defaults: Any) -> Callable[..., Any]:
    """Return a method for `scipy.optimize.minimize(f, x0, method=scipy_method("pso"))`.

    SciPy's `options`, like `defaults` here, are keywords of `thalweg.minimize`; `maxfev`,
    `maxiter` and `disp` are understood too. `tol`, `hess` and `hessp` are not used.
    """
    chosen = lookup.algorithm(algorithm)

    def method(
        fun: Callable[..., Any],
        x0: Any,
        *,
        jac: Callable[..., Any] | None = None,
        callback: Callable[..., Any] | None = None,
        maxiter: int | None = None,
        **options: Any,
    ) -> Any:
        import scipy.optimize

        OptimizeResult: Any = scipy.optimize.OptimizeResult  # A dict, which its stubs forget.

        aliases = {"maxfev": "budget", "disp": "progress"}
        unused = ("hess", "hessp", "tol")
        keywords = defaults | {aliases.get(k, k): v for k, v in options.items() if k not in unused}
        known = inspect.signature(minimize).parameters
        for key in keywords.keys() - known:
            raise InputError(
                f'There is no option "{key}". {suggest(key, known)}Options are keywords of '
                'thalweg.minimize; those of an algorithm go in its spec, as in "pso:size=50".'
            )
        wants_result = callback and "intermediate_result" in inspect.signature(callback).parameters

        def report(progress: Progress) -> bool:
            if callback is not None and wants_result:
                callback(intermediate_result=OptimizeResult(progress._asdict()))
            elif callback is not None:
                callback(progress.x)
            return maxiter is not None and progress.nit >= maxiter

        if callback or maxiter is not None:
            keywords["callback"] = report
        result = minimize(fun, x0=x0, algorithm=chosen, gradient=jac, **keywords)
        status = 99 if result.stop is Stop.CALLBACK else int(not result.success)
        if status == 99 and maxiter is not None and result.nit >= maxiter:
            message = result.message.replace(MESSAGES[Stop.CALLBACK], "maxiter is reached.")
            result, status = attrs.evolve(result, message=message), int(not result.success)
        return OptimizeResult(attrs.asdict(result, recurse=False), status=status)

    return method
