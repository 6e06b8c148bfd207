"""Run the conformance checks on an algorithm that may raise, exit or never return."""

import ctypes
import threading
import time
import traceback
import warnings
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from thalweg.api import lookup
from thalweg.errors import InputError, ReplayWarning, describe_error, suggest
from thalweg.search.algorithms import algorithm_name, handles_objectives
from thalweg.testing.checks import CHECKS
from thalweg.testing.report import ConformanceError, Finding, Report
from thalweg.testing.subject import Fault, Subject


def check_algorithm(
    algorithm: lookup.AlgorithmLike, *, only: Collection[str] = CHECKS, patience: float = 10
) -> Report:
    """Check an algorithm, given as an instance, a class or a spec, and return the report.

    Raises `ConformanceError`, an `AssertionError`, that names every check that failed. `only`
    picks checks by name. A search that evaluates nothing for `patience` seconds counts as hung.
    A class may set `skip_checks = {name: reason}` for a check that it is not meant to pass.
    """
    __tracebackhide__ = True
    name = algorithm if isinstance(algorithm, str) else algorithm_name(lookup.algorithm(algorithm))
    report = Report(name, tuple(run_checks(algorithm, only=only, patience=patience)))
    if not report.passed:
        lines = [f"  {finding.check}: {finding.detail}" for finding in report.failures]
        raise ConformanceError("\n".join([f"{name} failed these checks:", *lines]), report)
    return report


def run_checks(
    algorithm: lookup.AlgorithmLike, *, only: Collection[str] = CHECKS, patience: float = 10
) -> Iterator[Finding]:
    """Yield the findings of `check_algorithm` one by one, without raising for a failure."""
    subject = Subject(lookup.algorithm(algorithm))
    skipped: Mapping[str, str] = getattr(subject.algorithm, "skip_checks", {})
    names = [only] if isinstance(only, str) else list(only)
    for name in [*names, *skipped]:
        if name not in CHECKS:
            raise InputError(
                f'There is no check "{name}". {suggest(name, CHECKS)}Checks: {", ".join(CHECKS)}.'
            )
    if only is CHECKS and not handles_objectives(subject.algorithm):
        names.remove("several-objectives")  # It would check only the core's sweep.
    for position, name in enumerate(names):
        if name in skipped:
            yield Finding(name, "skipped", skipped[name])
        elif finding := _watch(name, subject, patience):
            yield finding
        else:
            hang = f"it evaluated nothing for {patience:g} s, and did not return."
            yield Finding("no-spinning", "failed", f"With {subject.setting}, {hang}")
            for rest in names[position:]:
                if rest != "no-spinning":
                    yield Finding(rest, "skipped", "The algorithm hangs.")
            return


def _watch(name: str, subject: Subject, patience: float) -> Finding | None:
    """Perform a check on a thread of its own; return None if its evaluations cease.

    A thread, unlike a process, needs no pickling and keeps the author's debugger and coverage.
    """
    findings: list[Finding] = []
    worker = threading.Thread(target=lambda: findings.append(_perform(name, subject)), daemon=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("error", ReplayWarning)
        subject.last_active = time.monotonic()
        worker.start()
        try:
            while worker.is_alive() and time.monotonic() - subject.last_active < patience:
                worker.join(patience / 20)
            return None if worker.is_alive() else findings[0]
        finally:
            if worker.is_alive():
                # Left alone, a busy loop would slow everything that this process does later.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(worker.ident or 0), ctypes.py_object(SystemExit)
                )


def _perform(name: str, subject: Subject) -> Finding:
    check = CHECKS[name]
    try:
        figure = check(subject)
    except Fault as fault:
        return Finding(name, "failed", f"With {subject.setting}, {fault}", fault.figure)
    except BaseException as error:
        return Finding(name, "failed", f"With {subject.setting}: {_locate(error)}")
    return Finding(name, "passed", (check.__doc__ or "").format(figure=figure), figure)


def _locate(error: BaseException) -> str:
    """Describe an exception, with the line of `search` that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "search"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return describe_error(error) + place
