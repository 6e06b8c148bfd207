"""BBOB runs in the files of the COCO platform, which cocopp and IOHanalyzer read.

Each algorithm has a folder. Its index (.info) has three lines for each function and dimension, and
names a data file in which each run is a heading and then a line for each improvement.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.plugins.specs import parse_spec
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.analysis.samples import Sample
from thalweg.study.report import names

_HEADING = (
    "% f evaluations | g evaluations | best noise-free fitness - Fopt ({:.12e}) + sum g_i+ | "
    "measured fitness | best measured fitness or single-digit g-values | x1 | x2..."
)
_WORD = re.compile("[A-Za-z0-9]+")
_LONGEST_NAME = 60  # Paths then stay within Windows' 260 characters.
_NO_RESULT = 1e99  # The distance of a run that failed; cocopp cannot align an infinite one.


class _Run(NamedTuple):
    """The distance from the optimum after each improvement, and at the end."""

    instance: int
    optimum: float
    evaluations: Vector
    distances: Vector


def files(analysis: Analysis) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each file."""
    runs: dict[str, dict[tuple[int, int], list[_Run]]] = defaultdict(lambda: defaultdict(list))
    for problem in analysis.problems:
        if problem.is_bbob:
            options = parse_spec(problem.name).options
            function, instance = (int(str(options.get(k, 1))) for k in ("function", "instance"))
            for sample in problem.samples:
                own = runs[sample.algorithm][function, problem.facts.dimension]
                own += _runs(problem, sample, instance)
    if not runs:
        raise InputError(
            "COCO's format holds runs on bbob, and this study has none. Leave out --format coco."
        )
    short = names.algorithms(analysis.outline.algorithms)
    # cocopp calls an algorithm by its folder's name, and sets that in its own LaTeX and HTML.
    plain = {label: "-".join(_WORD.findall(name))[:_LONGEST_NAME] for label, name in short.items()}
    uses = Counter(name.lower() for name in plain.values())
    for number, (label, name) in enumerate(plain.items(), start=1):
        name = name if name and uses[name.lower()] == 1 else f"{name or 'algorithm'}_{number}"
        folder = f"coco/{name}"
        index = []
        for (function, size), own in sorted(runs[label].items()):
            stem = f"data_f{function}/bbobexp_f{function}_DIM{size}"
            index += _entry(name, function, size, f"{stem}.dat", own)
            # COCO logs by target and by time. Every improvement is a superset of both.
            yield from ((f"{folder}/{stem}.{kind}", _data(own)) for kind in ("dat", "tdat"))
        if index:
            yield f"{folder}/bbobexp.info", "\n".join(index).encode()


def _runs(problem: ProblemResults, sample: Sample, instance: int) -> Iterator[_Run]:
    """Yield a pair's runs. One that failed reaches no target, and costs the whole budget."""
    ends = np.where(sample.failed, problem.facts.budget, sample.column("evaluations"))
    for (evaluations, distances), end in zip(sample.progress(problem.loss), ends, strict=True):
        # cocopp needs a line for the first evaluation, and takes the run's length from the last.
        if not len(evaluations) or evaluations[0] > 1:
            evaluations, distances = np.append(1, evaluations), np.append(_NO_RESULT, distances)
        if evaluations[-1] < end:
            evaluations, distances = (
                np.append(evaluations, end),
                np.append(distances, distances[-1]),
            )
        yield _Run(instance, problem.facts.optimum or 0.0, evaluations, distances)


def _entry(name: str, function: int, size: int, file: str, runs: Sequence[_Run]) -> list[str]:
    ends = (f"{r.instance}:{r.evaluations[-1]:.0f}|{r.distances[-1]:.1e}" for r in runs)
    return [
        f"suite = 'bbob', funcId = {function}, DIM = {size}, Precision = 1.000e-08, "
        f"algId = '{name}', logger = 'bbob', data_format = 'bbob-new2'",
        "% Written by Thalweg",
        ", ".join([file, *ends]),
    ]


def _data(runs: Sequence[_Run]) -> bytes:
    lines = []
    for run in runs:
        lines.append(_HEADING.format(run.optimum))
        for spent, distance in zip(run.evaluations.tolist(), run.distances.tolist(), strict=True):
            value = f"{distance + run.optimum:+.9e}"
            lines.append(f"{spent:.0f} 0 {distance:+.9e} {value} {value}")
    return "\n".join([*lines, ""]).encode()
