"""The `thalweg` command: it loads the one command that is asked for, and words its errors."""

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

import thalweg
from thalweg import terminal
from thalweg.errors import InputError, PluginError, ThalwegError, suggest
from thalweg.plugins import registry

_CORE_COMMANDS = (
    "compare",
    "minimize",
    "pareto",
    "fit",
    "suggest",
    "record",
    "report",
    "journal",
    "algorithms",
    "problems",
    "plugins",
)


def main() -> None:
    """Run the command line of this process, and exit."""
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run a command line. Return 0 if done, 1 if it failed, 2 on bad input, 130 on Ctrl-C."""
    arguments = arguments or ["--help"]
    try:
        status = application(arguments[0])(arguments, "thalweg", standalone_mode=False)
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    except ThalwegError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    return status if isinstance(status, int) else 0


def _fail(message: str, status: int) -> int:
    terminal.note(terminal.text("Error: ", "bold red") + terminal.text(message))
    return status


def application(first_word: str) -> typer.Typer:
    """Return the command that `first_word` names, or all of them if it is a flag."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    plugins = (
        {} if first_word in _CORE_COMMANDS else {e.name: e for e in registry.entries("command")}
    )
    if first_word.startswith("-"):
        for name in _CORE_COMMANDS:
            _add(app, name, _load(name))
        for name, entry in plugins.items():
            if name not in _CORE_COMMANDS:
                _add(app, name, _listed(entry))
    elif first_word.rpartition("/")[2] in (*_CORE_COMMANDS, *plugins):
        _add(app, first_word, _load(first_word))
    else:
        hint = suggest(first_word, [*_CORE_COMMANDS, *plugins])
        raise InputError(f'There is no command "{first_word}". {hint}See "thalweg --help".')
    return app


def _load(name: str) -> Any:
    if name in _CORE_COMMANDS:
        return importlib.import_module(f"thalweg.cli.{name}").command
    return registry.load(registry.find("command", name))


def _listed(entry: registry.Entry) -> Any:
    """Return a command for the help page, which must not wait for a third party's imports."""

    def placeholder() -> None:
        pass

    placeholder.__doc__ = f"From the plugin {entry.distribution}."
    try:
        return registry.load(entry) if entry.builtin else placeholder
    except PluginError:
        return placeholder


def _add(app: typer.Typer, name: str, command: typer.Typer | Callable[..., Any]) -> None:
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name, context_settings=getattr(command, "context_settings", None))(command)


def _show_version(asked: bool) -> None:
    if asked:
        terminal.say(f"thalweg {thalweg.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Minimise functions, train networks, and compare algorithms fairly.

    Example: thalweg compare iris wine
    """
