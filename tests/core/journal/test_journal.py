import csv
import errno
import json
import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import attrs
import numpy as np
import pytest

import thalweg
from support.objectives import SQUARE, Spy, bowl

VERSION_1 = Path(__file__).parent / "journal-v1.jsonl"
VERSION_2 = Path(__file__).parent / "journal-v2.jsonl"


STORED_RUN = {
    "bounds": {
        "rate": thalweg.Real(1e-4, 1, log=True),
        "n": thalweg.Integer(1, 4),
        "kind": thalweg.Choice(["a", "=b"]),
    },
    "x0": {"rate": 0.01, "n": 2, "kind": "=b"},
    "algorithm": "random",
    "budget": 8,
}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "run.jsonl"


def run(f, journal, bounds=SQUARE, **keywords):
    return thalweg.minimize(
        f, bounds, journal=journal, **{"algorithm": "pso", "budget": 100, "seed": 0} | keywords
    )


def test_a_larger_budget_equals_the_unbroken_run_also_from_inside_a_batch(journal):
    spy = Spy()
    run(spy, journal, budget=73)
    resumed = run(spy, journal, budget=200, seed=None)
    assert (resumed.fun, len(spy.points)) == (run(bowl, None, budget=200).fun, 202)
    assert (resumed.reused, resumed.rechecks) == (73, 2)


def test_a_smaller_budget_keeps_what_is_finished(journal):
    spy = Spy()
    assert run(spy, journal).fun == run(spy, journal, budget=10).fun
    assert run(spy, journal, budget=130).nfev == len(spy.points) - 4 == 130


@pytest.mark.parametrize(
    "keywords", [{"noisy": True}, {"constraints": lambda x: 0.5 - x[0]}, {"algorithm": "ga+bp"}]
)
def test_runs_that_plan_for_their_budget_continue_too(journal, keywords):
    spy = Spy(lambda x: bowl(x) + abs(x[1]) ** 0.5)
    for resumes, budget in enumerate((100, 100, 300, 300)):
        assert run(spy, journal, budget=budget, **keywords).nfev == len(spy.points) - 2 * resumes
    assert len(spy.points) > 200


@pytest.mark.parametrize("cut", [1, 2, 20])
def test_a_torn_last_record_costs_one_evaluation(journal, cut):
    spy = Spy()
    whole = run(spy, journal)
    intact = journal.read_bytes()
    journal.write_bytes(intact[:-cut])
    assert run(spy, journal).fun == whole.fun
    untimed = [re.sub(rb', "seconds": [^}]*', b"", each) for each in (journal.read_bytes(), intact)]
    assert (len(spy.points), untimed[0]) == (103, untimed[1])


@pytest.mark.parametrize(
    ("keywords", "word"),
    [
        ({"bounds": [(-1, 1), (-2, 1)]}, "space"),
        ({"algorithm": "pso:size=10"}, "algorithm"),
        ({"seed": 1}, "seed"),
        ({"x0": [0, 0]}, "x0"),
    ],
)
def test_another_run_is_refused_by_name(journal, keywords, word):
    run(bowl, journal)
    before = journal.read_bytes()
    with pytest.raises(thalweg.InputError, match=word):
        run(bowl, journal, **keywords)
    assert journal.read_bytes() == before


def test_a_changed_objective_is_refused_until_it_is_trusted(journal):
    run(bowl, journal)
    spy = Spy()
    with pytest.raises(thalweg.InputError, match="trust_journal"):
        run(spy, journal)
    run(spy, journal, trust_journal=True)
    assert not spy.points
    assert run(spy, journal).rechecks == len(spy.points) == 2


def test_a_second_run_on_the_same_file_is_refused(journal):
    with pytest.raises(thalweg.InputError, match="in use"):
        run(bowl, journal, callback=lambda progress: run(bowl, journal))


@pytest.mark.parametrize(
    "content", ["x,y\n1,2\n", "notes", '{"format": "thalweg-journal", "version": 99}\n']
)
def test_a_file_that_is_not_ours_to_write_is_left_alone(journal, content):
    journal.write_text(content)
    with pytest.raises(thalweg.InputError, match=r"not a Thalweg journal|version 99"):
        run(bowl, journal)
    assert journal.read_text() == content


def test_a_raised_error_is_tried_again_and_a_skipped_one_is_not(journal):
    spy = Spy(lambda x: bowl(x) / int(x[0] < 0.8))
    with pytest.raises(ZeroDivisionError):
        run(spy, journal)
    skipped = run(spy, journal, on_error="skip")
    assert run(spy, journal).failures == skipped.failures > 0
    assert len(spy.points) == 101 + 4


@attrs.frozen
class Drifting:
    """Asks for other points once `release` changes, as another BLAS might make it."""

    release = [0]  # noqa: RUF012

    def search(self, task, x0):
        while True:
            task.values(task.sample(5) * (0.9 if self.release[0] and task.spent > 20 else 1))
            yield


def test_a_replay_that_diverges_keeps_every_evaluation(journal):
    spy = Spy()
    first = run(spy, journal, algorithm=Drifting(), budget=60)
    Drifting.release[0] = 1
    with pytest.warns(thalweg.ReplayWarning, match="diverged"):
        second = run(spy, journal, algorithm=Drifting())
    third = run(spy, journal, algorithm=Drifting())
    assert third.fun == second.fun == min(map(bowl, spy.points)) <= first.fun
    assert third.nfev == len(spy.points) - 4 == len(list(thalweg.read_journal(journal))) == 100


@pytest.mark.filterwarnings("ignore::thalweg.ReplayWarning")  # Later releases may draw otherwise.
@pytest.mark.parametrize("file", [VERSION_1, VERSION_2])
def test_a_journal_of_each_version_opens_whole(journal, tmp_path, file):
    shutil.copy(file, journal)
    thalweg.export_journal(journal, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert list(rows[0].values()) == ["1", "0.01", "2", "'=b", "2.01", "0.0", "", "ok", ""]
    assert len(rows) == 8
    assert "ValueError: too deep" in {row["error"] for row in rows}

    fail = lambda **_: pytest.fail("nothing is evaluated again")  # noqa: E731
    result = run(fail, journal, **STORED_RUN, trust_journal=True)
    assert result.fun == min(float(row["fun"]) for row in rows if row["fun"])


@pytest.mark.filterwarnings("ignore::thalweg.ReplayWarning")
def test_the_check_alone_decides_on_a_version_1_journal_and_then_its_checksum_counts(journal):
    shutil.copy(VERSION_1, journal)
    with pytest.raises(thalweg.InputError, match="is now"):
        run(lambda rate, n, kind: rate + 2 * n, journal, **STORED_RUN)
    assert journal.read_bytes() == VERSION_1.read_bytes()
    result = run(lambda rate, n, kind: rate + n, journal, **STORED_RUN)
    assert (result.reused, result.rechecks) == (8, 2)
    with pytest.raises(thalweg.InputError, match="source"):
        run(lambda rate, n, kind: n + rate, journal, **STORED_RUN)


@pytest.mark.parametrize("first_lost", [0, 47])
def test_the_errors_of_an_outage_are_tried_again(journal, first_lost):
    server = {"calls": first_lost}

    def fenced(x):
        return bowl(x) / int(x[0] < 0.8) if x[1] < 0.8 else np.nan

    def licensed(x):
        server["calls"] -= 1
        if server["calls"] < 0:
            raise OSError("no licence")
        return fenced(x)

    assert run(licensed, journal, on_error="skip").failures >= 100 - first_lost
    server["calls"] = 1000
    mended, unbroken = run(licensed, journal, on_error="skip"), run(fenced, None, on_error="skip")
    assert (mended.fun, mended.failures) == (unbroken.fun, unbroken.failures)
    assert (mended.reused, len(list(thalweg.read_journal(journal)))) == (first_lost, 100)


def test_nan_at_the_end_is_a_result_and_is_not_tried_again(journal):
    spy = Spy(lambda x: bowl(x) if x[0] == 0.5 else np.nan)
    run(spy, journal, x0=[0.5, 0])
    assert run(spy, journal, x0=[0.5, 0]).reused == 100


def test_without_locks_a_journal_works_and_the_second_writer_stops(journal, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    with pytest.raises(thalweg.InputError, match="in use"):
        run(bowl, journal, callback=lambda progress: run(bowl, journal))
    result = run(bowl, journal)
    assert (result.fun, result.reused) == (run(bowl, None).fun, 100)


KILLED = """
import sys, time, numpy as np, thalweg

def objective(x):
    with open("calls", "a") as log:
        log.write(".")
    time.sleep(0.002)
    return float(np.sum((x - 0.3) ** 2))

if __name__ == "__main__":
    result = thalweg.minimize(
        objective, [(-1, 1)] * 2, algorithm="pso", budget=200, seed=0,
        workers=int(sys.argv[1]), journal="run.jsonl",
    )
    print(result.x.tolist())
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_run_that_is_killed_again_and_again_ends_as_the_unbroken_one(tmp_path, workers):
    (tmp_path / "job.py").write_text(KILLED)
    calls = tmp_path / "calls"
    calls.touch()
    command = [sys.executable, "job.py", str(workers)]
    moments = sorted(random.Random(workers).sample(range(1, 150), 2))
    for moment in moments:
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            while calls.stat().st_size < moment and process.poll() is None:
                time.sleep(0.001)
            process.kill()
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert np.array_equal(json.loads(done.stdout), run(bowl, None, budget=200).x)
    assert calls.stat().st_size <= 200 + (workers + 2) * len(moments)


def test_a_line_that_lost_its_value_is_named(journal):
    run(bowl, journal)
    lines = journal.read_text().splitlines(keepends=True)
    lines[9] = lines[9].partition(', "f"')[0] + "}\n"
    journal.write_text("".join(lines))
    with pytest.raises(thalweg.InputError, match="Line 10 "):
        run(bowl, journal)
