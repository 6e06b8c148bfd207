import math
import os
import shlex
import sys
from pathlib import Path

import pytest

from thalweg import EvaluationError, InputError, Program
from thalweg.problems.program import template

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh, cat and cp")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printing(text, **options):
    return Program(f"printf %s {shlex.quote(text)}", [], **options)()


def script(name, body):
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)


def test_a_template_changes_only_in_its_declared_names():
    case = Path("case")
    (case / "system/empty").mkdir(parents=True)
    (case / "system/deck").write_bytes(b"\xb5 {x}\r\n{y} { x } {{x}} ${x} {kind}\r")
    (case / "mesh.bin").write_bytes(b"\0{x}")
    script(case / "run.sh", "echo {x}")
    Path("large.dat").write_text("{x}")
    (case / "outer").symlink_to("../large.dat")
    (case / "inner").symlink_to((case / "system/deck").absolute())
    script("look.sh", 'cp -a "$1" seen; cat "$1/inner" > linked; "$1/run.sh"')
    assert Program("./look.sh {dir}", ["x", "kind"], template=case)(x=1.5, kind=r"\1{x}") == 1.5
    filled = b"\xb5 1.5\r\n{y} { x } {1.5} ${x} \\1{x}\r"
    assert Path("seen/system/deck").read_bytes() == Path("linked").read_bytes() == filled
    assert Path("seen/mesh.bin").read_bytes() == b"\0{x}"
    assert Path("seen/outer").readlink() == Path("large.dat").resolve()
    assert Path("seen/system/empty").is_dir()


@pytest.mark.parametrize(
    "command", ["cp {dir}/case.inp {dir}/out", "cp case.inp out", "./solve.sh", "sh solve.sh"]
)
def test_the_output_is_read_from_the_folder_where_a_command_without_it_runs(command):
    Path("case.inp").write_text("\ufeff{x}\r\n\r\n")
    script("solve.sh", "cp case.inp out; echo 99")
    assert Program(command, ["x"], template="case.inp", output="out")(x=2.5) == 2.5
    assert not Path("out").exists()


def test_the_templates_own_script_is_the_one_that_runs():
    Path("case").mkdir()
    script("case/run.sh", "echo {x}")
    assert Program("./run.sh", ["x"], template="case")(x=3) == 3
    script("run.sh", "echo 99")
    assert Program("./run.sh", ["x"], template="case")(x=3) == 3


def test_an_old_result_in_the_template_is_not_taken_for_a_new_one():
    Path("case").mkdir()
    Path("case/deck").write_text("{x}")
    Path("case/out").write_text("0")
    with pytest.raises(EvaluationError, match=r"left no out to read .* holds deck\."):
        Program("true", ["x"], template="case", output="out")(x=1)


def test_the_checksum_follows_the_template_and_what_is_read():
    def checksum(**options):
        return Program("cat {dir}/deck", ["x"], template="deck", **options).fingerprint()

    Path("deck").write_text("{x}")
    seen = [checksum(), checksum(output="out"), checksum(limits=["a <= 1"])]
    assert checksum() == seen[0]
    Path("deck").write_text("{x}0")
    assert len({*seen, checksum()}) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"template": "absent"}, "Cannot read the template .*absent"),
        ({"template": "deck"}, "no {x}, nor has a text file of the template"),
        ({"template": "."}, "over 2 files"),
        ({"template": os.devnull}, "neither a file nor a folder"),
        ({"output": "../out"}, "must be a file in {dir}"),
        ({"output": "/tmp/out"}, "must be a file in {dir}"),
        ({"limits": ["stress < high"]}, "Cannot read the limit"),
        ({"limits": ["a <= 1"], "residuals": True}, "gives residuals"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(options, words, monkeypatch):
    monkeypatch.setattr(template, "_MOST_FILES", 2)
    for name in ("deck", "b", "c"):
        Path(name).write_text("{y}")
    with pytest.raises(InputError, match=words):
        Program("true", ["x"], **options)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("  1.0D+03", 1e3),
        ("-.25d-1", -0.025),
        ("1.5Q+02", 150),
        ("1.234-105", 1.234e-105),
        ("-0.5+100", -0.5e100),
        ("12.", 12),
        ("+Infinity", math.inf),
    ],
)
def test_numbers_as_fortran_prints_them(text, value):
    assert printing(text) == value
    assert printing(f"E = {text} J", pattern=r"E =\s*(\S+)") == value
    assert printing(f"{text} {text}", residuals=True) == [value, value]


def test_a_pattern_cannot_cut_off_an_exponent():
    for text, value in {"1.5D+03": 1500, "1.5-105": 1.5e-105, "1.5deg": 1.5, "1.5-2": 1.5}.items():
        assert printing(f"E={text}", pattern=r"E=([\d.]+)") == value


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("E= 5\nE=*******", {"pattern": r"E= *(\S+)"}, "too wide for its format"),
        ("1.0 ****", {"residuals": True}, "too wide for its format"),
        ("2024-105", {}, "did not give a number alone"),
        ("{'value': 1}", {}, "is not JSON"),
        ('{"mass": 1}', {}, 'without a "value"'),
        ('{"value": true}', {}, "no number"),
        ('{"value": 1, "sag": 2}', {"limits": ["stress <= 1"]}, '"stress", only value, sag'),
        ("1 ***", {"pattern": r"(\S+) (?P<s>\S+)", "limits": ["s <= 1"]}, "for s, as Fortran"),
    ],
)
def test_what_is_no_value_is_a_failure_with_its_cause(text, options, words):
    with pytest.raises(EvaluationError, match=words):
        printing(text, **options)


def test_residuals_in_a_file_may_take_many_lines():
    Path("deck").write_text("1\n2 {x}\n")
    program = Program("cp deck out", ["x"], template="deck", output="out", residuals=True)
    assert program(x=3) == [1, 2, 3]


def test_named_groups_are_extras_and_limits_make_constraints_of_them():
    outcome = printing(
        "stress 1\nmass 9\nstress 2.6D+02\nmass 4\nmode bend\nhz 40\nDone",
        pattern=r"stress (?P<stress>\S+)|mass (?P<value>\S+)|mode (?P<mode>\w+)|hz (?P<hz>\S+)",
        limits=["stress<=250", "hz >= 50", "hz == 41"],
    )
    assert (outcome.value, outcome.extras) == (4, {"stress": 260, "mode": "bend", "hz": 40})
    assert outcome.constraints == {"stress <= 250": 10, "hz >= 50": 10}
    assert outcome.equalities == {"hz == 41": -1}


@pytest.mark.parametrize("gap", [" ", "\n  "])
def test_a_json_object_ends_the_output(gap):
    fields = ['"value": 4', '"constraints": {"sag": -1}', '"extras": {"a": [1]}', '"b": "x"']
    outcome = printing('{"value": 9}\nsolving\n{' + gap + f",{gap}".join(fields) + gap[0] + "}\n")
    assert (outcome.value, outcome.constraints) == (4, {"sag": -1})
    assert outcome.extras == {"a": [1], "b": "x"}


def test_only_the_folders_of_failures_are_kept():
    Path("deck").write_text("{x}")
    script("solve.sh", "echo meshing >&2; cat deck")
    program = Program("./solve.sh", ["x"], template="deck", keep_failed="failed")
    assert program(x=1) == 1
    assert not list(Path("failed").iterdir())
    with pytest.raises(EvaluationError) as failure:
        program(x="diverged")
    kept, stderr, stdout = sorted(Path("failed").absolute().iterdir())
    assert f"kept as {kept} " in str(failure.value)
    assert (kept / "deck").read_text() == stdout.read_text() == "diverged"
    assert stderr.read_text() == "meshing\n"
    assert math.isnan(program(x="NaN"))
    assert len(list(Path("failed").glob("*/deck"))) == 2
