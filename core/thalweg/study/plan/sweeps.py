"""One spec that stands for many: ranges, alternatives and the names of suites."""

from collections.abc import Iterable, Iterator

from thalweg.api import lookup
from thalweg.errors import InputError
from thalweg.plugins.specs import expand_sweep, parse_spec, split_chain
from thalweg.problems.problem import Problem
from thalweg.study.plan.request import Item

MOST_PROBLEMS = 10_000  # BBOB in full is 2,160: 24 functions, 15 instances and 6 dimensions.
MOST_ALGORITHMS = 1_000  # Every two are tested, which is then half a million tests a problem.


def algorithms(items: Iterable[Item]) -> list[Item]:
    """Return an item for each algorithm that the items stand for."""
    swept = (one for item in items for one in _sweep(item, MOST_ALGORITHMS, is_chain=True))
    return _at_most(MOST_ALGORITHMS, swept, "algorithms")


def problems(items: Iterable[Item]) -> list[Item]:
    """Return an item for each problem that the items stand for."""
    swept = (one for item in items for one in _sweep(item, MOST_PROBLEMS, is_chain=False))
    return _at_most(MOST_PROBLEMS, (one for item in swept for one in _members(item)), "problems")


def kinship(item: Item, problem: Problem, label: str) -> dict[str, str]:
    """Return a problem's `family`, which its variants share, and its `group` in a suite.

    The family is a suite's member, such as `bbob:function=3`, or else the spec without its
    options. The name of a user's own object says nothing, so that is a family of its own.
    """
    is_spec = isinstance(item.given, str)
    spec = item.given if is_spec else problem.name
    name = spec.partition(":")[0]
    if not is_spec and not any(name in names for _, names in lookup.problem_names()):
        return {"family": label, "group": ""}
    name, options = parse_spec(spec)
    for member, group in lookup.suite_members(name, options).items():
        if parse_spec(member).options.items() <= options.items():
            return {"family": member, "group": f"{name}: {group}" if group else ""}
    return {"family": name, "group": item.group}


def _sweep(item: Item, most: int, *, is_chain: bool) -> Iterator[Item]:
    if not isinstance(item.given, str):
        yield item
        return
    stages = split_chain(item.given) if is_chain else [item.given]
    for spec, choices in expand_sweep(stages, most):
        yield _variant(item, spec, choices)


def _members(item: Item) -> Iterator[Item]:
    members = lookup.expand_suite(item.given) if isinstance(item.given, str) else {}
    if not members or item.given in members:
        yield item
        return
    suite, typed = parse_spec(item.given)
    for spec, group in members.items():
        name, options = parse_spec(spec)
        own = ",".join(f"{key}={value}" for key, value in options.items() if key not in typed)
        yield _variant(item, spec, own or name)._replace(group=group and f"{suite}: {group}")


def _variant(item: Item, spec: str, difference: str) -> Item:
    """Return one of the things that an item stands for. A label is followed by what differs."""
    is_extended = item.label and item.label.strip() and difference
    label = f"{item.label} {difference}" if is_extended else item.label
    return item._replace(given=spec, label=label)


def _at_most(most: int, items: Iterable[Item], kind: str) -> list[Item]:
    kept: list[Item] = []
    for item in items:
        if len(kept) == most:
            raise InputError(f"A study may have {most:,} {kind}, and this one has more. Split it.")
        kept.append(item)
    return kept
