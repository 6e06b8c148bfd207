"""Write docs/reference.md from the docstrings and the commands: `python docs/write_reference.py`.

The page is the same on every machine. It leaves out annotations, whose text changes with the
versions of Python and NumPy, and the commands of third parties.
"""

import ast
import enum
import functools
import importlib
import inspect
import itertools
import os
import re
import textwrap
from pathlib import Path
from unittest import mock

import attrs
import typer

from thalweg.cli.main import application
from thalweg.plugins import hooks

PAGE = Path(__file__).with_name("reference.md")
MODULES = (
    "thalweg",
    "thalweg.terminal",
    "thalweg.files",
    "thalweg.testing",
    "thalweg_neural",
    "thalweg_neural.tables",
)
GLOSSARY = {
    "Adapter": "A problem's own numerics for one run, with the cost of each in evaluations.",
    "Algorithm": "An object whose `search` proposes points to a task, one iteration at a time.",
    "Batch": "Points that are evaluated together, as the rows of an array.",
    "Budget": "The most that a run may spend, in evaluations. Derivatives are charged to it too.",
    "Chain": "Algorithms that run in turn, each from the best point so far: `ga+lm`.",
    "Evaluation": "One call of the objective at one point, with its constraints and residuals.",
    "Feasible": "Meeting every constraint.",
    "Fingerprint": "A checksum of a function's source and data, which shows that it was edited.",
    "Journal": "The file of a run's evaluations, from which the run resumes.",
    "Linearization": "The Gauss-Newton model of a sum of squares at one point.",
    "Merit": "One number for objective and constraints, for an algorithm that knows none.",
    "Option": "A field of an algorithm or a problem that a spec can set.",
    "Point": "Values of the user's variables.",
    "Position": "A point as an algorithm sees it: a vector of real coordinates.",
    "Problem": "An objective with its variables, and whatever else is known about it.",
    "Recheck": "Evaluating a few stored points again, to learn whether stored values still hold.",
    "Replay": "Running an algorithm again from its seed, with its journal answering.",
    "Residuals": "The terms whose squares add up to the objective.",
    "Run": "One algorithm on one problem, with one seed.",
    "Spec": "A name with options, as text: `pso:size=50`.",
    "Study": "The stored runs of a comparison, with their statistics.",
    "Task": "All that an algorithm sees of a run.",
}

SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Yields):\n((?:    .*\n?)+)", re.MULTILINE)


def render():
    """Return the whole page."""
    parts = {
        "Commands": command_entries(),
        **{name: module_entries(importlib.import_module(name)) for name in MODULES},
        "Hooks": hook_entries(),
        "Glossary": [table(["Term", "Meaning"], GLOSSARY.items())],
    }
    blocks = [
        "# Reference",
        f"Written from the docstrings by `python docs/{Path(__file__).name}`. "
        "`thalweg algorithms NAME` and `thalweg problems NAME` show the options of each.",
        " · ".join(f"[{title}](#{title.lower().replace('.', '')})" for title in parts),
    ]
    for title, entries in parts.items():
        blocks += [f"## {title}", *entries]
    return "\n\n".join(filter(None, blocks)) + "\n"


def command_entries():
    """Describe every built-in command."""
    with mock.patch.dict(os.environ, THALWEG_PLUGINS="builtin"):
        root = typer.main.get_command(application("--help"))
    return describe_command("thalweg", root)


def describe_command(name, command):
    """Describe a command with its flags, and then its subcommands."""
    summary, *examples = re.split(r"(?m)^Examples?:", inspect.cleandoc(command.help or ""))
    yield from (f"### `{name}`", summary.strip())
    for lines in examples:
        yield "\n".join(["```sh", *map(str.strip, lines.strip().splitlines()), "```"])
    rows = [flag_row(flag) for flag in command.params if not flag.hidden]
    yield table(["Argument", "Meaning"], rows) if rows else ""
    for word, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from describe_command(f"{name} {word}", subcommand)


def flag_row(flag):
    """Return how an argument or a flag is written, and what it means."""
    if flag.param_type_name == "argument":
        written = [flag.metavar or flag.name.upper()]
    else:
        written = flag.opts + flag.secondary_opts
    meaning = flag.help or ""
    if choices := flag.type_descriptor.choices:
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    if (flag.nargs == -1 or flag.multiple) and "repeat" not in meaning.lower():
        meaning += " Takes several."
    if flag.required:
        meaning += " Required."
    elif flag.default is not False and flag.default not in (None, "", (), []):
        meaning += f" Default: {flag.default}."
    return ", ".join(f"`{word}`" for word in written), meaning


def hook_entries():
    """Describe the hooks that a plugin may implement."""
    yield "A plugin marks each of these with `@thalweg.hookimpl`; see [Plugins](plugins.md)."
    for name, hook in vars(hooks).items():
        if hasattr(hook, "thalweg_spec"):
            yield from (f"### `{name}`", code(name + signature(hook)), prose(hook.__doc__))


def module_entries(module):
    """Describe each public name of a module."""
    for name in sorted(public_names(module), key=lambda name: (name.lower(), name)):
        value = getattr(module, name)
        if inspect.ismodule(value):
            continue
        yield f"### `{module.__name__}.{name}`"
        if not is_ours(value) or not callable(value):
            yield from describe_constant(module, name)
        elif inspect.isclass(value):
            yield from describe_class(name, value)
        else:
            yield from (code(name + signature(value)), prose(value.__doc__))


def public_names(module):
    """Return what a package exports, or what a plain module defines."""
    if "__dir__" in vars(module):
        return dir(module)
    if hasattr(module, "__all__"):
        return module.__all__
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    assigned = assignments(parse(module.__file__).body)
    return {name for name in (*own, *assigned) if not name.startswith("_")}


def describe_constant(module, name):
    """Describe a type alias or a constant, which has no docstring at run time, from its source."""
    folder = Path(module.__file__).parent
    for file in [module.__file__, *sorted(folder.rglob("*.py"))]:
        if name in Path(file).read_text(encoding="utf-8"):
            found = assignments(parse(file).body)
            if name in found:
                value, docstring = found[name]
                return [prose(docstring) or code(f"{name} = {value}")]
    raise LookupError(f"{module.__name__}.{name} is neither a function, a class nor a constant.")


def describe_class(name, cls):
    """Describe a class, its fields, and its public methods and properties."""
    if issubclass(cls, enum.Enum):
        values = ", ".join(f"`{member.value}`" for member in cls)
        yield from (prose(cls.__doc__), f"One of {values}.")
    elif issubclass(cls, BaseException):
        bases = " and ".join(f"`{base.__name__}`" for base in cls.__bases__)
        yield from (prose(cls.__doc__), f"A kind of {bases}.")
    else:
        is_protocol = getattr(cls, "_is_protocol", False)
        yield code(f"class {name}" + ("" if is_protocol else signature(cls)))
        yield prose(inspect.getdoc(cls))
    members = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        members |= dict(describe_members(base))
    yield "\n".join(line for member, line in members.items() if not member.startswith("_"))


def describe_members(cls):
    """Yield the name and the list item of each member that a class itself declares."""
    for field in attrs.fields(cls) if attrs.has(cls) else ():
        if "help" in field.metadata:
            yield field.alias, item(field.alias, field.metadata["help"])
    for node in parse(inspect.getfile(cls)).body:
        if isinstance(node, ast.ClassDef) and node.name == cls.__name__:
            for name, (_, docstring) in assignments(node.body).items():
                if docstring:
                    yield name, item(name, docstring)
    for name, member in vars(cls).items():
        function = getattr(member, "__func__", member)
        if isinstance(member, property | functools.cached_property):
            yield name, item(name, inherited_docstring(cls, name))
        elif inspect.isfunction(function) and is_ours(function):
            yield name, item(name + signature(function), inherited_docstring(cls, name))


def inherited_docstring(cls, name):
    """Return a member's docstring, or else that of the member that it overrides."""
    bases = (base for base in cls.__mro__ if is_ours(base) and name in vars(base))
    return next(filter(None, (getattr(base, name).__doc__ for base in bases)), "")


def is_ours(value):
    """Say whether a function or a class is defined in this project."""
    return str(getattr(value, "__module__", "")).startswith("thalweg")


@functools.cache
def parse(file):
    """Return the syntax tree of a file."""
    return ast.parse(Path(file).read_text(encoding="utf-8"))


def assignments(body):
    """Return the value and the docstring of each name that these statements assign."""
    found = {}
    for node, after in itertools.pairwise([*body, None]):
        match node:
            case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                has_docstring = isinstance(after, ast.Expr) and isinstance(
                    after.value, ast.Constant
                )
                value = node.value and ast.unparse(node.value)
                found[name] = value, after.value.value if has_docstring else ""
    return found


def signature(function):
    """Return the parameters, with those defaults that are literals."""
    parameters = [
        parameter.replace(annotation=parameter.empty, default=shown_default(parameter))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def shown_default(parameter):
    """Return a default, or an ellipsis for one that could not be typed as it prints."""
    default = parameter.default
    if default is parameter.empty or isinstance(default, float):
        return default
    try:
        ast.literal_eval(repr(default))
    except (SyntaxError, ValueError):
        return ...
    return default


def prose(docstring):
    """Return a docstring as Markdown, with its sections as lists."""

    def listed(section):
        entries = re.split(r"\n(?! )", textwrap.dedent(section[2]).strip())
        if section[1] not in ("Args", "Attributes", "Raises"):
            return f"{section[1]}: {' '.join(section[2].split())}\n"
        items = (item(*entry.split(": ", 1)) for entry in entries)
        return f"{section[1]}:\n\n" + "\n".join(items) + "\n"

    # Blocks marked `python` or `console` are run as the manual's examples, and these are not.
    text = inspect.cleandoc(docstring or "").replace("```python", "```text")
    return SECTION.sub(listed, text.replace("```console", "```sh")).strip()


def item(name, docstring=""):
    """Return one entry of a list."""
    summary, _, rest = inspect.cleandoc(docstring or "").partition("\n\n")
    line = f"- `{name}`: {' '.join(summary.split())}".removesuffix(": ")
    return line + (f"\n\n{textwrap.indent(prose(chr(10) + rest), '  ')}\n" if rest else "")


def code(line):
    """Return a signature as a block of code."""
    lines = textwrap.wrap(line, 100, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(["```text", *lines, "```"])


def table(header, rows):
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
