"""What an algorithm gets from the core without any code of its own."""

import numpy as np
import pytest

import thalweg
from support import walk
from support.walk import Walk

BOX = [(-1, 1)] * 2


def bowl(x):
    return float(np.sum((x - 0.3) ** 2))


def test_constraints():
    result = thalweg.minimize(
        lambda x: (x[0] - 5.67) ** 2,
        [(0, 10)],
        constraints=[lambda x: 7 - x[0]],
        algorithm=Walk(),
        budget=3000,
        seed=0,
    )
    assert result.success
    assert result.x[0] == pytest.approx(7, abs=0.01)


def test_integers_and_choices():
    bounds = {"n": thalweg.Integer(0, 20), "kind": thalweg.Choice(["a", "b"])}
    result = thalweg.minimize(
        lambda n, kind: (n - 13) ** 2 + (kind == "a"), bounds, algorithm=Walk(0.3), seed=0
    )
    assert result.x == {"n": 13, "kind": "b"}


def test_workers():
    alone, shared = (
        thalweg.minimize(lambda x: x @ x, BOX, algorithm=Walk(), budget=30, seed=0, workers=workers)
        for workers in (1, 2)
    )
    assert np.array_equal(alone.x, shared.x)


def test_resume(tmp_path):
    calls = []

    def run(**keywords):
        def counted(x):
            calls.append(x)
            return bowl(x)

        return thalweg.minimize(counted, BOX, algorithm=Walk(), budget=200, seed=0, **keywords)

    run(journal=tmp_path / "run", callback=lambda progress: progress.nfev >= 73)
    resumed = run(journal=tmp_path / "run")
    assert len(calls) - resumed.rechecks == 200
    assert np.array_equal(resumed.x, run().x)


def test_file_needs_no_packaging(cli):
    spec = f"{walk.__file__}:Walk:step=0.05"
    done = cli("minimize", "sphere:dim=2", "-a", spec, "--budget", 500, "--seed", 0, "--json")
    expected = thalweg.minimize(
        thalweg.problem("sphere:dim=2"), algorithm=Walk(0.05), budget=500, seed=0
    )
    assert done.json["fun"] == expected.fun < 0.1
