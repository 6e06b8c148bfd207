"""Ask and tell: the same run as `minimize`, with the caller as the objective."""

import contextlib
import queue
import threading
import weakref
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from thalweg.api.run import minimize
from thalweg.api.solve import ToldProblem
from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.problems.problem import Problem
from thalweg.result import Result

_NOT_FOR_CALLERS = ("vectorized", "gradient", "args", "workers", "timeout", "on_error")


class Optimizer:
    """Hands out batches of points, and takes their values.

        with thalweg.Optimizer(bounds, algorithm="cmaes", budget=200) as optimizer:
            while not optimizer.done:
                points = optimizer.ask()
                optimizer.tell([measure(x) for x in points])
        optimizer.result

    It takes the keywords of `minimize`, other than those about calling a function, and
    `maximize=True`. With a `journal`, a new one takes up where the last was left.
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        x0: Any = None,
        constraints: Any = (),
        noisy: bool = False,
        maximize: bool = False,
        **keywords: Any,
    ) -> None:
        if refused := [key for key in _NOT_FOR_CALLERS if key in keywords]:
            raise InputError(f"Optimizer takes no {refused[0]}, since you do the evaluating.")
        self._exchange = exchange = _Exchange()
        problem = ToldProblem(
            exchange,
            bounds,
            name="ask/tell",
            vectorized=True,
            x0=x0,
            constraints=constraints,
            noisy=noisy,
            maximize=maximize,
        )
        # A daemon that holds no reference to this object: an abandoned loop neither keeps the
        # process alive nor, once collected, its thread.
        thread = threading.Thread(target=exchange.serve, args=(problem, keywords), daemon=True)
        thread.start()
        weakref.finalize(self, _abandon, exchange, thread).atexit = False
        self._points: Any = None
        self._result: Result | None = None
        self._is_due = True
        self._wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def done(self) -> bool:
        """Whether the run is over."""
        self._wait()
        return self._points is None

    @property
    def result(self) -> Result:
        """The result, once the run is `done` or closed."""
        if not self.done or self._result is None:
            raise InputError("The run is not done. Call close() to end it with the best so far.")
        return self._result

    def ask(self) -> Any:
        """Return the points to evaluate: an `(n, D)` array, or a list of dicts if they have names.

        Asking again before `tell` returns the same points.
        """
        if self.done:
            raise InputError("The run is done, so there is nothing to ask for. See .result.")
        if isinstance(self._points, np.ndarray):
            return self._points.copy()
        return [dict(point) for point in self._points]

    def tell(self, values: ArrayLike) -> None:
        """Give the value of each point of the batch, in order. NaN or None marks a failure."""
        count = len(self.ask())
        try:
            told = np.array(values, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            raise InputError(f"tell takes numbers, not {values!r:.60}.") from None
        if told.shape != (count,):
            raise InputError(f"tell needs {count} values, one for each point, not {told.shape}.")
        self._send(told)

    def close(self) -> None:
        """End the run now; `result` then holds the best so far."""
        if not self.done:
            with contextlib.suppress(_Closed):
                self._send(None)

    def _send(self, values: Vector | None) -> None:
        self._is_due = True
        self._exchange.values.put(values)
        self._wait()

    def _wait(self) -> None:
        """Take the run's answer. After Ctrl-C it is still due, and the old points are stale."""
        if not self._is_due:
            return
        message = self._exchange.points.get()
        self._points, self._is_due = None, False
        if isinstance(message, BaseException):
            self._result = getattr(message, "result", None)
            raise message
        if isinstance(message, Result):
            self._result = message
        else:
            self._points = message


class _Closed(KeyboardInterrupt):
    """The caller has left the loop."""


class _Exchange:
    """The objective of the run: it passes points to the caller's thread and waits for values."""

    def __init__(self) -> None:
        self.points: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.values: queue.SimpleQueue[Vector | None] = queue.SimpleQueue()

    def __call__(self, /, *batch: Any, **columns: Any) -> Vector:
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        self.points.put(batch[0] if batch else [dict(zip(columns, r, strict=True)) for r in rows])
        if (values := self.values.get()) is None:
            raise _Closed
        return values

    def serve(self, problem: Problem, keywords: dict[str, Any]) -> None:
        try:
            self.points.put(minimize(problem, **keywords))
        except BaseException as error:
            self.points.put(error)


def _abandon(exchange: _Exchange, thread: threading.Thread) -> None:
    """End the run, and give it a moment to let go of its journal."""
    exchange.values.put(None)
    if thread is not threading.current_thread():  # Garbage is collected on any thread.
        thread.join(1)
