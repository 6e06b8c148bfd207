"""The sentences and tables of a run's report, for the terminal and the page alike."""

from thalweg.figures.tables import Table
from thalweg.journal.trials import Trial
from thalweg.report.cells import cell
from thalweg.report.run import Run
from thalweg.terminal import number

_MOST_VARIABLES = 30
_MOST_COLUMNS, _MOST_ROWS = 40, 1000
_AT_BOUND = 1e-3  # Of a variable's range.
_PROGRESS_STEPS = 4


def findings(run: Run) -> list[str]:
    """Return what there is to know at a glance."""
    digest, best = run.digest, run.best
    counts = ", ".join(f"{count:,} {status}" for status, count in digest.statuses.most_common())
    said = [f"{digest.count:,} trial{'s' * (digest.count != 1)}{counts and ': '}{counts}."]
    if digest.seconds:
        said[0] += f" They took {number(digest.seconds, 3)} s in all."
    if best is None:
        return [*said, "No trial has given a value yet."]
    value = f"{number(best.value, 10)}, in trial {best.id}"
    if best.status == "infeasible":
        return [
            *said,
            f"No trial is feasible. The nearest misses by {best.violation:.4g}: {value}.",
        ]
    said.append(f"The {'highest' if run.maximize else 'lowest'} value is {value}.")
    if run.header.get("noisy"):
        said.append("The values are noisy, so that is the luckiest draw and not a mean.")
    if steps := _progress(run):
        said.append(f"The best was {steps}.")
    return said


def best_table(run: Run) -> Table:
    """Return the best trial's variables, beside their ranges and importance."""
    assert run.best is not None
    names = list(dict.fromkeys([*run.shares, *run.variables]))[:_MOST_VARIABLES]
    left_out = len(run.variables) - len(names)
    notes = [f"{left_out:,} more variables are in --json."] if left_out else []
    table = Table("The best trial", notes=[*notes, *filter(None, [run.note])])
    table.add("variable", names)
    table.add("best", [cell(run.best.x.get(name), 10) for name in names])
    table.add("range", [_range(run, name) for name in names])
    if run.shares:
        table.add("importance", [f"{run.shares[n]:.0%}" if n in run.shares else "–" for n in names])
    return table


def others_table(run: Run) -> Table:
    """Return the best trial's named constraints and extras."""
    assert run.best is not None
    others = list(run.best.others.items())[:_MOST_VARIABLES]
    rows = [[name, cell(value, 10)] for name, value in others]
    return Table("Its constraints and extras", ["constraint or extra", "at the best"], rows)


def trials_table(run: Run) -> Table:
    """Return all trials, or the best if they are too many."""
    digest, notes = run.digest, []
    is_whole = digest.count == len(run.shown) <= _MOST_ROWS
    trials: list[Trial] = run.shown if is_whole else digest.top
    if not is_whole:
        notes.append(f"These are the best {len(trials)} of {digest.count:,} trials.")
    names = list(run.variables) if len(run.variables) <= _MOST_VARIABLES else run.varied
    others = list(dict.fromkeys(name for trial in trials for name in trial.others))
    shown_names, shown_others = names[:_MOST_VARIABLES], others[:_MOST_COLUMNS]
    if len(shown_names) < len(run.variables) or shown_others != others:
        notes.append("Some columns are left out.")
    table = Table(
        "Trials", notes=[*notes, f"All of it as CSV: thalweg journal {run.name}"], labels=0
    )
    best = [row for row, trial in enumerate(trials) if trial is run.best]
    table.add("trial", [str(trial.id) for trial in trials], best)
    table.add("value", [cell(trial.value) for trial in trials], best)
    table.add("status", [trial.status for trial in trials], best)
    for name in shown_names:
        table.add(name, [cell(trial.x.get(name)) for trial in trials], best)
    for name in shown_others:
        table.add(name, [cell(trial.others.get(name)) for trial in trials], best)
    if digest.seconds:
        table.add("seconds", [cell(trial.seconds, 3) for trial in trials], best)
    return table


def _progress(run: Run) -> str:
    """Return the best value at a few points of the run, which shows whether it still improves."""
    last, steps = run.digest.last_id, []
    for share in range(1, _PROGRESS_STEPS):
        end = last * share // _PROGRESS_STEPS
        if values := [value for id, value in run.digest.improvements if id <= end]:
            steps.append(f"{number(values[-1])} after {end:,}")
    return ", ".join(dict.fromkeys(steps))


def _range(run: Run, name: str) -> str:
    assert run.best is not None
    variable, value = run.variables[name], run.best.x.get(name)
    if "low" not in variable:
        return cell(", ".join(map(str, variable.get("values", []))))
    low, high = variable["low"], variable["high"]
    span = f"{'-inf' if low is None else cell(low)} to {'inf' if high is None else cell(high)}"
    if None in (low, high) or low == high or not isinstance(value, int | float):
        return span
    is_log = bool(variable["log"])
    margins = (low, high) if is_log else (high - low,) * 2
    is_inside = low + _AT_BOUND * margins[0] < value < high - _AT_BOUND * margins[1]
    return span + ", log" * is_log + ("" if is_inside else " (best at the edge)")
