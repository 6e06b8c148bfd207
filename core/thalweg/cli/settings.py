"""A run's settings as a command's flags."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import attrs
import typer

from thalweg.evaluation.settings import Settings

Command = TypeVar("Command", bound=Callable[..., None])

_FOR_PYTHON = ("callback", "progress")
_USUAL = ("budget", "goal", "tolerance", "seconds", "seed")


def with_settings(command: Command) -> Command:
    """Give a command a flag for each setting, in the place of its `**settings`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    flags = [_flag(field) for field in attrs.fields(Settings) if field.name not in _FOR_PYTHON]
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *flags])
    command.__annotations__.update((flag.name, flag.annotation) for flag in flags)
    return command


def _flag(field: "attrs.Attribute[Any]") -> inspect.Parameter:
    # The first type of a union is the one that can be typed.
    is_union = typing.get_origin(field.type) not in (None, typing.Literal)
    kind: Any = typing.get_args(field.type)[0] if is_union else field.type
    name = field.name.replace("_", "-")
    option = typer.Option(
        f"--{name}/--no-{name}" if field.default is True else f"--{name}",
        help=field.metadata["help"],
        metavar="FILE" if kind is str else None,
        rich_help_panel=None if field.name in _USUAL else "Slow objectives",
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default,
        annotation=Annotated[kind | None if field.default is None else kind, option],
    )
