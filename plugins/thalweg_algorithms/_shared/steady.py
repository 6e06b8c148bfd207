"""The loop of an asynchronous search: fill every vacancy, and learn from each result."""

from collections.abc import Callable

from thalweg import Matrix, Search
from thalweg_algorithms._shared.archive import Archive


def keep_busy(
    archive: Archive,
    propose: Callable[[int], Matrix],
    observe: Callable[[Matrix, Matrix], None] | None = None,
) -> Search:
    """Submit what `propose` gives for so many vacancies. It ends when that has run out."""
    task = archive.task
    while True:
        if count := task.vacancies:
            archive.pending = task.pending
            for x in (points := propose(count)):
                task.submit(x)
            if not (len(points) or len(archive.pending)):
                return
        points, outputs = archive.wait()
        if observe is not None:
            observe(points, outputs)
        yield
