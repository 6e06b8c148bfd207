"""The caller of an ask/tell loop, seen by its run as the workers."""

import queue
import sys
from collections.abc import Callable
from typing import Any

from thalweg.parallel.pool import Failed, Workers
from thalweg.problems.calls import Job
from thalweg.problems.evaluations import Evaluations


class Closed(KeyboardInterrupt):
    """The caller has left the loop."""


class Exchange(Workers[Job, Evaluations]):
    """Holds jobs until the caller tells their results.

    The run's thread and the caller's take strict turns, so each may touch all of this in its own.
    """

    capacity = sys.maxsize

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.wanted = 0
        self.learn: Callable[[dict[str, Any]], None] | None = None
        """Takes an evaluation that the run never asked for."""
        self.to_caller: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.to_run: queue.SimpleQueue[list[tuple[Job, Evaluations | Failed]] | None]
        self.to_run = queue.SimpleQueue()

    def __len__(self) -> int:
        return len(self.jobs)

    def submit(self, job: Job) -> None:
        self.jobs.append(job)

    def collect(self) -> list[tuple[Job, Evaluations | Failed]]:
        self.to_caller.put(None)
        if (told := self.to_run.get()) is None:
            raise Closed
        done = {id(job) for job, _ in told}
        self.jobs = [job for job in self.jobs if id(job) not in done]
        return told

    def close(self) -> None:
        self.jobs, self.learn = [], None
