"""What the commands share: flags made from options classes, and a check on `--out`."""

import functools
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import attrs
import typer

import thalweg

Command = Callable[..., None]

_keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)


def option_flags(command: Command) -> Command:
    """Replace each parameter that is annotated with an options class by one flag per option.

    The command is called with a checked instance of each class. Flags are read by the code that
    reads the keys of a spec, so `--hidden 16x8` and `hidden=16x8` cannot differ. A parameter
    named `given` receives the names of the options that the user set.
    """
    parameters = inspect.signature(command, eval_str=True).parameters
    classes: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if attrs.has(p.annotation)
    }
    own = [p for name, p in parameters.items() if name not in classes and name != "given"]
    flags = {name: _flags(options, panel=name) for name, options in classes.items()}

    @functools.wraps(command)
    def with_flags(**values: Any) -> None:
        given: set[str] = set()
        for name, options in classes.items():
            texts = {flag.name: values.pop(flag.name) for flag in flags[name]}
            chosen = {key: text for key, text in texts.items() if text not in (None, [])}
            values[name] = thalweg.configure(options, chosen, f"{name.capitalize()} options")
            given.update(chosen)
        if "given" in parameters:
            values["given"] = frozenset(given)
        command(**values)

    listed = [*own, *(flag for group in flags.values() for flag in group)]
    with_flags.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return with_flags


def _flags(options: type, panel: str) -> list[inspect.Parameter]:
    """One flag for each option, all taken as text, in a panel of the help."""
    types = typing.get_type_hints(options)
    fields = attrs.fields_dict(options)
    flags = []
    for info in thalweg.describe_options(options):
        repeats = typing.get_origin(types[info.name]) is tuple and not fields[info.name].converter
        sentences = [info.help.rstrip(".") + "."]
        if info.accepts not in ("", "text", "text or none"):
            unset = " or none" if info.default is None else ""
            sentences.append(f"Takes {info.accepts.removesuffix(unset)}.")
        if info.default not in (None, (), ""):
            sentences.append(f"Default: {info.default}.")
        flag = typer.Option(
            f"--{info.name.replace('_', '-')}",
            help=" ".join(sentences),
            metavar="VALUE",
            show_default=False,
            rich_help_panel=panel.capitalize(),
        )
        kind = list[str] | None if repeats else str | None
        flags.append(_keyword(info.name, default=None, annotation=Annotated[kind, flag]))
    return flags


def check_csv_name(out: Path) -> None:
    """Refuse a name that promises another format, under which the file would not open."""
    if out.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".tsv", ".mat", ".json"):
        raise thalweg.InputError(f"This command writes CSV. Use --out {out.with_suffix('.csv')}.")
