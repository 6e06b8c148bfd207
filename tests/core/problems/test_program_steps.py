"""Programs that print a value for each step, or lack a variable."""

import json
import sys

import psutil
import pytest

import thalweg
from thalweg import EvaluationError, InputError, Program

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The programs are shell scripts.")


def script(tmp_path, body):
    (path := tmp_path / "train.sh").write_text(body)
    return f"sh {path} {{x}}"


def test_steps_come_as_they_are_printed_and_closing_ends_the_program(tmp_path):
    command = script(tmp_path, "echo loading; echo $$; printf '2\\r3\\n'; exec sleep 60")
    steps = Program(command, ["x"], steps=True, keep_failed=tmp_path / "kept")(x=1)
    process = psutil.Process(int(next(steps)))
    assert (next(steps), next(steps), process.is_running()) == (2, 3, True)
    steps.close()
    assert not process.is_running()
    assert not [*(tmp_path / "kept").iterdir()]


def test_a_pattern_picks_the_steps_and_a_failure_after_them_counts(tmp_path):
    command = script(tmp_path, "echo 7; echo loss 2 acc 0.5; printf 'loss 1 acc 0.75'; exit $1")
    program = Program(command, ["x"], pattern=r"loss (\S+) acc (?P<acc>\S+)", steps=True)
    assert [(step.value, step.extras["acc"]) for step in program(x=0)] == [(2, 0.5), (1, 0.75)]
    with pytest.raises(EvaluationError, match="status 3"):
        list(program(x=3))


def test_a_program_without_steps_is_named(tmp_path):
    with pytest.raises(EvaluationError, match="did not give a number"):
        list(Program(script(tmp_path, "echo done"), ["x"], steps=True)(x=0))
    with pytest.raises(InputError, match="neither residuals"):
        Program("echo {x}", ["x"], steps=True, residuals=True)


@pytest.mark.parametrize(("flags", "trials"), [([], 7), (["--no-early-stop"], 3)])
def test_the_command_stops_programs_early(cli, tmp_path, flags, trials):
    command = script(tmp_path, "for k in 9 8 7 6 5 4 3 2 1 0; do echo $1$k; done")
    words = ["minimize", "--command", command, "--var", "x=1:99:int", "--x0", "1", "--steps"]
    shown = cli(*words, "-a", "random", "--budget", "3", "--seed", "0", "--json", *flags)
    result = json.loads(shown.out)
    assert (result["fun"], result["nfev"]) == (10, trials)


def test_an_inactive_variable_is_empty_text(tmp_path):
    command = script(tmp_path, 'echo "${2:-5}"') + " {depth}"
    space = {
        "x": thalweg.Choice(["flat", "tree"]),
        "depth": thalweg.Integer(7, 8, when={"x": "tree"}),
    }
    result = thalweg.minimize(Program(command, space), space, algorithm="random", seed=0)
    assert sorted(trial["value"] for trial in result.trials) == [5, 7, 8]
