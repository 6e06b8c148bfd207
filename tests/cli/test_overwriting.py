"""No command replaces a file that is not its own kind of output, unless it is forced to."""

import os

import pytest

RUN = "minimize sphere -a random --budget 5 --journal"
COMPARE = "compare sphere -a random -a de --runs 2 --budget 9 --workers 1 --out"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("before", "command", "name"),
    [
        (None, f"{RUN} mine", "mine"),
        (f"{RUN} run", "journal run --out mine", "mine"),
        (None, f"{COMPARE} mine", "mine"),
        (None, f"{COMPARE} .", "study.sqlite"),
        (f"{COMPARE} .", "report . --format csv,md,tex", "tables/runs.csv"),
        (f"{COMPARE} .", "report . --format csv,md,tex", "tables/tables.tex"),
    ],
)
def test_a_foreign_file_needs_force(cli, tmp_path, before, command, name):
    assert before is None or cli(*before.split()).code == 0
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text("problem,notes\n")
    files = sorted(tmp_path.rglob("*"))
    code, _, err = cli(*command.split())
    assert (code, path.read_text()) == (2, "problem,notes\n")
    assert "--force" in err
    assert sorted(tmp_path.rglob("*")) == files
    assert cli(*command.split(), "--force").code == 0
    assert cli(*command.split()).code == 0


def test_an_export_goes_to_an_empty_file_or_a_device_but_not_over_a_journal(cli, tmp_path):
    assert cli(*RUN.split(), "one").code == cli(*RUN.split(), "two").code == 0
    (tmp_path / "empty").touch()
    for out, code in [("empty", 0), (os.devnull, 0), ("two", 2)]:
        assert cli("journal", "one", "--out", out).code == code
    assert cli("journal", "one", "--out", "one", "--force").code == 2
