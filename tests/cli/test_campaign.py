import contextlib
import csv
import json
import shlex
import shutil
import threading
from pathlib import Path

import openpyxl
import pytest

import thalweg
from thalweg.api.campaign.recording import one_result
from thalweg.api.campaign.visit import visit
from thalweg.cli import main
from thalweg.report.run import Run

SPACE = "--var temp=20:80 --var n=1:9:int --var base=007,=b,None --seed 1"


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("begun")):
        assert main.run(shlex.split(f"suggest lab.jsonl {SPACE} --budget 12 -n 4 --out a.csv")) == 0
    return folder


@pytest.fixture
def run(cli, begun, tmp_path, monkeypatch):
    """Run a command on a campaign that has four open experiments, written to a.csv."""
    shutil.copytree(begun, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(line):
        command, *words = shlex.split(line)
        return cli(command, "lab.jsonl", *words)

    return call


def state():
    with visit(Path("lab.jsonl")) as held:
        return held.campaign


def settings():
    campaign = state()
    return {id: campaign.cells(each) for id, each in campaign.experiments.items()}


def results():
    return {id: each.result for id, each in state().experiments.items() if not each.is_open}


def fill(values, separator=",", more=()):
    """Save a.csv as b.csv, with some cells changed."""
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    rows = [row | values.get(int(row["id"]), {}) for row in rows] + list(more)
    with Path("b.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        for row in rows:
            comma = {key: cell.replace(".", ",") for key, cell in row.items()}
            writer.writerow(comma if separator == ";" else row)


def test_results_come_in_any_order_until_the_budget_is_handed_out(run):
    assert run("record 3 -1.5e-3").code == run("record 1 --failed").code == 0
    more = run("suggest -n 20 --json")
    assert [each["id"] for each in more.json["suggestions"]] == list(range(5, 13))
    assert "budget of 12 is handed out" in more.err
    assert len(set(map(str, settings().values()))) == 12
    assert run("suggest --json").json == {"suggestions": []}
    assert run("suggest --budget 13 --json").json["suggestions"][0]["id"] == 13
    told = run("record 9 -2 --json").json
    assert (told["best"]["id"], told["open"][:3]) == (9, [2, 4, 5])
    assert results() == {1: "failed", 3: "-0.0015", 9: "-2"}
    assert [each["id"] for each in run("suggest --open --json").json["suggestions"]] == told["open"]


def test_one_seed_gives_the_same_suggestions(run, cli):
    cli(*shlex.split(f"suggest other.jsonl {SPACE} --budget 12 -n 4 --out b.csv"))
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("record 1 5", "already recorded as 5. Add --correct"),
        ("record 1 --failed", "already recorded as 5"),
        ("record 9 1", "no experiment 9. Open: 2, 3, 4."),
        ("record 2 good", '"good" is not a finite number'),
        ("record 2 1,5", "Write it as 12.5"),
        ("record 2 nan", "--failed"),
        ("record 2.5 1", "is no id"),
        ("record 2", "give one of"),
        ("record 2 1 --failed", "give one of"),
        ("record 2 --faild", "no option --faild"),
        ("suggest --var temp=0:99", "other variables"),
        ("suggest --seed 2", "the seed 1"),
        ("suggest --maximize", "no --maximize"),
        ("suggest --out lab.jsonl --force", "the journal itself"),
        ("suggest --out b.xlsx", "name it b.csv"),
        ("suggest --out b.csv", "someone has filled in"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, line, words):
    run("record 1 5")
    fill({2: {"value": "7"}})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refusal = run(line)
    assert refusal.code == 2
    assert words in refusal.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_runs_and_campaigns_leave_each_others_journals_alone(run, cli):
    before = Path("lab.jsonl").read_bytes()
    assert "campaign" in cli("minimize", "sphere", "--journal", "lab.jsonl").err
    assert Path("lab.jsonl").read_bytes() == before
    cli("minimize", "sphere", "-a", "random", "--budget", 3, "--journal", "run.jsonl")
    assert "journal of a run" in cli("record", "run.jsonl", 1, 1).err
    assert "no campaign in" in cli("suggest", "typo.jsonl").err
    assert not Path("typo.jsonl").exists()


def test_a_result_can_be_corrected_or_taken_back(run):
    fill({1: {"value": "715"}, 2: {"value": "3"}})
    run("record --from b.csv")
    assert "71.5, in place of 715" in run("record 1 71.5 --correct").out
    fill({1: {"value": "715"}, 2: {"value": "3"}, 3: {"value": "4"}})
    assert run("record --from b.csv").code == 0  # The old mistake neither returns nor blocks it.
    fill({2: {"value": "30"}})
    assert "line 3: experiment 2 is already recorded as 3." in run("record --from b.csv").err
    assert run("record --from b.csv --correct").code == run("record 3 --reopen").code == 0
    assert results() == {1: "71.5", 2: "30"}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_sheet_is_read_again_as_it_fills_and_edits_count_as_run(run, separator):
    suggested = settings()
    values = {2: {"value": "-1.5", "temp": "85.5", "base": "7"}}
    fill(values, separator)
    assert "as run at temp=85.5" in run("record --from b.csv").out
    own = {"temp": "30", "n": "2", "base": "none", "value": "9"}
    fill(values | {1: {"value": "Failed"}, 4: {"value": "2"}}, separator, [own, own])
    assert run("record --from b.csv").code == 0
    assert "no new result" in run("record --from b.csv").out
    assert results() == {1: "failed", 2: "-1.5", 4: "2", 5: "9", 6: "9"}
    assert settings()[2] == suggested[2] | {"temp": 85.5, "base": "007"}
    assert settings()[4] == suggested[4]
    assert settings()[5] == {"temp": 30, "n": 2, "base": "None"}
    assert len(run("suggest -n 20 --json").json["suggestions"]) == 8


def test_a_workbook_with_a_title_and_notes(run):
    book = openpyxl.Workbook()
    for row in [["Tuesday"], [], ["ID", "Value", "Notes"], [3, 0.25, "cloudy"], [4, None, "next"]]:
        book.active.append(row)
    book.save("b.xlsx")
    assert run("record --from b.xlsx").code == 0
    assert results() == {3: "0.25"}


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"value": "about 7"}, 'The value "about 7"'),
        ({"id": "9"}, "There is no experiment 9"),
        ({"id": "1"}, "An earlier row has the id 1"),
        ({"n": "2.5"}, 'n = "2.5" is not a whole number'),
        ({"temp": "warm"}, 'temp = "warm" is no number'),
        ({"base": "LiOH"}, 'base = "LiOH" is none of its choices'),
        ({"id": "", "n": ""}, "n is empty"),
    ],
)
def test_a_sheet_with_a_bad_row_records_nothing(run, cells, words):
    fill({1: {"value": "1"}, 2: {"value": "2"} | cells})
    refusal = run("record --from b.csv")
    assert (refusal.code, results()) == (2, {})
    assert f"b.csv, line 3: {words}" in refusal.err
    assert "Nothing was recorded" in refusal.err


def test_a_misspelt_variable_is_not_passed_over(run):
    Path("b.csv").write_text("id,tmep,n,base,value\n1,50,2,007,1\n")
    assert 'no column "temp". Did you mean "tmep"?' in run("record --from b.csv").err


def test_a_small_space_is_suggested_once_over(run, cli):
    line = "suggest small.jsonl --var n=1:3:int --var k=a,b -n 4 --json"
    first, second = (cli(*shlex.split(line)) for _ in range(2))
    points = [str(each["x"]) for shown in (first, second) for each in shown.json["suggestions"]]
    assert len(points) == len(set(points)) == 6
    assert "Every point of the space" in second.err


def test_steps_conditions_arrays_and_orderings_survive_a_sheet(run, cli):
    variables = ["k=a,b", "t=0.1:2:step=0.1 if k=a", "w=0:1:shape=2", "order=p,q,r:perm"]
    flags = [word for variable in variables for word in ("--var", variable)]
    asked = cli("suggest", "m.jsonl", *flags, "-n", 6, "--seed", 0, "--out", "a.csv", "--json")
    points = [each["x"] for each in asked.json["suggestions"]]
    assert {(x["k"], "t" in x) for x in points} == {("a", True), ("b", False)}
    fill({id: {"value": str(id)} for id in range(1, 7)}, ";")
    recorded = cli("record", "m.jsonl", "--from", "b.csv", "--json").json["recorded"]
    assert [each["x"] for each in recorded] == points
    assert Run.load(Path("m.jsonl")).best.x["w[1]"] == points[0]["w"][1]


def test_variables_may_be_called_id_and_value(run, cli):
    cli(*shlex.split("suggest own.jsonl --var id=0:1 --var value=0:1 --out b.csv"))
    Path("b.csv").write_text(Path("b.csv").read_text().rstrip() + "7\n")
    (recorded,) = cli("record", "own.jsonl", "--from", "b.csv", "--json").json["recorded"]
    assert (recorded["id"], recorded["value"]) == (1, 7)
    assert all(0 <= setting <= 1 for setting in recorded["x"].values())


def test_a_command_waits_for_another_and_sees_what_it_wrote(run):
    outcome = []
    with visit(Path("lab.jsonl")) as held:
        other = threading.Thread(target=lambda: outcome.append(run("record 1 5")))
        other.start()
        other.join(0.1)
        held.write([one_result(held.campaign, 1, 4.0, correct=False)])
    other.join()
    assert "already recorded as 4" in outcome[0].err


def test_a_line_torn_by_a_kill_is_dropped(run):
    with Path("lab.jsonl").open("a") as file:
        file.write('{"id": 1, "x": [2')
    assert run("record 1 5").code == 0
    assert json.loads(Path("lab.jsonl").read_text().splitlines()[-1])["f"] == 5


def test_a_campaign_is_carried_over_to_wider_bounds_and_to_a_run(run, cli):
    run("record 2 5")
    run("record 3 --failed")
    wider = SPACE.replace("20:80", "0:99")
    assert cli(*shlex.split(f"suggest new.jsonl {wider} --known lab.jsonl")).code == 0
    report = Run.load(Path("new.jsonl")).to_dict()
    assert (report["best"]["x"], report["best"]["value"]) == (settings()[2], 5)
    assert report["statuses"]["pending"] == 1
    space = {
        "temp": (0, 99),
        "n": thalweg.Integer(1, 9),
        "base": thalweg.Choice(["007", "=b", "None"]),
    }
    result = thalweg.minimize(lambda **_: 1, space, budget=1, known="lab.jsonl")
    assert result.x == pytest.approx(settings()[2])
