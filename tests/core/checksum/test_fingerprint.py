import dataclasses
import linecache

import numpy as np
import pytest

from thalweg.checksum.fingerprint import fingerprint
from thalweg.plugins.userfiles import load_reference

SOURCE = """
import numpy as np
SHIFT = 0.3
calls = []

def helper(x):
    result = x - SHIFT
    return result

def f(x):
    calls.append(x)
    return np.sum(helper(x) ** 2)

result = dict(budget=100)
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("** 2", "** 4", True),
        ("0.3", "0.4", True),
        ("x - SHIFT", "x + SHIFT", True),
        ("def f(x):", "# A comment.\n\ndef f( x ):", False),
        ("budget=100", "budget=200", False),
    ],
)
def test_only_an_edit_that_the_function_reaches_matters(tmp_path, old, new, matters):
    prints = []
    for source in (SOURCE, SOURCE.replace(old, new)):
        (tmp_path / "model.py").write_text(source)
        linecache.clearcache()
        f = load_reference(f"{tmp_path}/model.py:f")
        f(np.zeros(2))
        prints.append(fingerprint(f, strict=False))
    assert (prints[0] != prints[1]) == matters


def test_data_in_a_closure_matters():
    def make(data):
        return lambda x: x - data

    assert fingerprint(make(np.ones(3))) == fingerprint(make(np.ones(3)))
    assert len({fingerprint(make(data)) for data in (np.ones(3), np.zeros(3), 0.5, 1, 2)}) == 5


def test_a_list_matters_as_an_argument_and_not_as_a_log():
    assert fingerprint([{"a": 1}], strict=False) != fingerprint([{"a": 2}], strict=False)
    calls, tally = [], {"calls": 0}

    def f(x):
        calls.append(x)
        tally["calls"] += 1

    before = fingerprint(f)
    f(1.0)
    assert fingerprint(f) == before


@dataclasses.dataclass(frozen=True)
class Design:
    degree: int


def closed_over(data):
    return fingerprint(lambda x: (x, data), strict=False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (3, 4),
        (True, False),
        (np.int64(3), np.int64(4)),
        ("rbf", "linear"),
        ((1, 0.5), (1, 0.6)),
        (Design(3), Design(4)),
    ],
)
def test_what_a_factory_was_given_matters_to_a_journal(one, other):
    assert closed_over(one) == closed_over(one) != closed_over(other)


def test_a_temporary_folder_does_not_matter_to_a_journal(tmp_path):
    assert closed_over(str(tmp_path / "a")) == closed_over(str(tmp_path / "b"))


def test_a_value_from_another_notebook_cell_matters_to_a_journal():
    notebook = {}
    exec("def f(x): return x - target", notebook)
    prints = set()
    for notebook["target"] in (1, 2, 0.5, "low", "high"):
        prints.add(fingerprint(notebook["f"], strict=False))
    assert len(prints) == 5


def test_logs_and_caches_of_numbers_do_not_matter_to_a_journal():
    cache, log = {}, {"values": []}

    def inner(x):
        cache[round(x, 3)] = x
        log["values"].append(x)

    def f(x):
        return len(log["values"]), inner(x)

    before = fingerprint(f, strict=False)
    f(0.5)
    assert fingerprint(f, strict=False) == before


def test_a_neighbour_that_is_imported_only_in_the_call_matters(tmp_path):
    (tmp_path / "model.py").write_text("def f(x):\n    import shift\n    return x - shift.BY\n")
    prints = set()
    for source in ("BY = 1", "BY = 2"):
        (tmp_path / "shift.py").write_text(source)
        linecache.clearcache()
        prints.add(fingerprint(load_reference(f"{tmp_path}/model.py:f")))
    assert len(prints) == 2
