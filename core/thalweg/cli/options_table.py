"""The page that `algorithms NAME` and `problems NAME` both show."""

import shutil
import textwrap
from collections.abc import Mapping

from thalweg import terminal
from thalweg.options import describe_options

_WIDEST_PROSE = 100  # Columns; longer lines are hard to read.


def show_options(facts: Mapping[str, object], owner: object, as_json: bool) -> None:
    """Print a name and its description, then the options that `owner` declares."""
    options = describe_options(owner) if owner is not None else []
    if as_json:
        terminal.print_json({**facts, "options": [option._asdict() for option in options]})
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST_PROSE)
    terminal.say(terminal.text(facts["name"], "bold"))
    for paragraph in str(facts["description"]).split("\n\n"):
        is_formula = paragraph.startswith(" ")
        terminal.say((paragraph if is_formula else textwrap.fill(paragraph, width)) + "\n")
    if not options:
        terminal.say("It has no options.")
        return
    rows = [
        [o.name, _spelled(o.default), o.help.rstrip(".") + (f" ({o.accepts})" if o.accepts else "")]
        for o in options
    ]
    terminal.show_table(["option", "default", "meaning"], rows)


def _spelled(default: object) -> str:
    """Return a default as it would be written in a spec."""
    if isinstance(default, tuple):
        return ", ".join(map(_spelled, default))
    return str(default).lower() if default is None or isinstance(default, bool) else str(default)
