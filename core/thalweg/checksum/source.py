"""The source that a function depends on, without comments or layout."""

import ast
import dis
import functools
import linecache
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def function_source(function: types.FunctionType) -> Iterator[object]:
    """Yield the function's own source, and each top-level statement that binds a name it reads."""
    code = function.__code__
    module = _module(function)
    nodes = [node for node in ast.walk(module) if _defines(node, code)]
    if not nodes:
        # Typed at a prompt or made by exec, so that only bytecode is left.
        yield from bytecode(code)
    wanted = globals_read(code)
    statements = [(node, _bound_names(node)) for node in _top_level(module.body)]
    while found := [node for node, bound in statements if bound & wanted and node not in nodes]:
        nodes += found
        wanted |= globals_read(compile(ast.Module(found, []), "", "exec", dont_inherit=True))
    yield from map(ast.unparse, nodes)


def names_stated(function: types.FunctionType) -> set[str]:
    """Return the globals whose statements are in the function's own file or notebook cell."""
    return set().union(*map(_bound_names, _top_level(_module(function).body)))


def module_source(file: str) -> str:
    """Return the whole source of a module."""
    return ast.unparse(_parse("".join(linecache.getlines(file))))


def late_imports(function: types.FunctionType) -> Iterator[str]:
    """Yield the source of each neighbouring module that a function imports when it is called."""
    folder = Path(function.__code__.co_filename).parent
    for name in sorted(_operands(function.__code__, ("IMPORT_NAME",))):
        if (file := folder / f"{name.replace('.', '/')}.py").is_file():
            yield module_source(str(file))


def globals_read(code: types.CodeType) -> set[str]:
    """Return the global names that code reads, in its inner functions too."""
    return _operands(code, ("LOAD_GLOBAL", "LOAD_NAME"))


def names_rebound(code: types.CodeType) -> set[str]:
    """Return the global and enclosing names that code assigns to."""
    return _operands(code, ("STORE_GLOBAL", "STORE_DEREF"))


def is_users(file: str | None) -> bool:
    """Say whether code comes from the user rather than from Python or an installed library."""
    return file is not None and not file.startswith(_library_folders())


def is_users_function(value: object) -> bool:
    """Say whether `value` is a function that the user wrote, rather than a library or attrs."""
    if not isinstance(value, types.FunctionType):
        return False
    file = value.__code__.co_filename
    # Methods that attrs and dataclasses generate have no source, and only repeat their fields.
    is_generated = file.startswith(("<attrs", "<str")) and value.__name__.endswith("__")
    return is_users(file) and not (is_generated and value.__name__ != "__call__")


def _module(function: types.FunctionType) -> ast.Module:
    return _parse("".join(linecache.getlines(function.__code__.co_filename, function.__globals__)))


def _operands(code: types.CodeType, operations: tuple[str, ...]) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return names.union(*(_operands(inner, operations) for inner in _inner(code)))


def _inner(code: types.CodeType) -> Iterator[types.CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, types.CodeType))


def _defines(node: ast.AST, code: types.CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
        return min([node.lineno, *(d.lineno for d in node.decorator_list)]) == code.co_firstlineno
    return False


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.With):
            yield from _top_level([*node.body, *getattr(node, "orelse", [])])
        else:
            yield node


def _bound_names(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return set()
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}


def bytecode(code: types.CodeType) -> Iterator[object]:
    """Yield what the interpreter runs for `code`, whatever its file holds by now."""
    yield from (code.co_code, code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from bytecode(constant)
        else:
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


@functools.lru_cache(maxsize=32)
def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse("")


@functools.cache
def _library_folders() -> tuple[str, ...]:
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    core = sys.modules["thalweg"].__path__[0] + os.sep  # Also where it is installed as editable.
    return ("<frozen", sysconfig.get_path("stdlib"), core, *installed)
