"""docs/reference.md says what the docstrings and the commands say."""

import re
import runpy
from pathlib import Path

import thalweg
import thalweg_neural

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "reference.md").read_text(encoding="utf-8")


def test_the_page_is_up_to_date():
    is_current = runpy.run_path(str(DOCS / "write_reference.py"))["render"]() == PAGE
    assert is_current, "docs/reference.md is out of date. Run: python docs/write_reference.py"


def test_every_public_name_and_command_has_an_entry(cli):
    headings = set(re.findall(r"^#+ `?([^`\n]+)", PAGE, re.MULTILINE))
    for package in (thalweg, thalweg_neural):
        assert {f"{package.__name__}.{name}" for name in package.__all__} <= headings
    assert {"thalweg minimize", "thalweg train", "thalweg plugins check"} <= headings
    for flag in re.findall(r"(?m)^│ +(--[\w-]+)", cli("minimize", "--help").out):
        assert flag == "--help" or f"`{flag}`" in PAGE
