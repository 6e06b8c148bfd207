"""What a program reports: its value, and named quantities that may have limits."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from thalweg.errors import EvaluationError, InputError
from thalweg.problems.outcome import Outcome

Report: TypeAlias = float | list[float] | Outcome

# Fortran writes D or Q for E, and leaves the letter out of an exponent of three digits.
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d+\.?\d*|\.\d+))(?:[edq](?P<power>[+-]?\d+))?"
    r"|(?P<fraction>[+-]?\d*\.\d+)(?P<bare_power>[+-]\d{3})"
    r"|[+-]?(?:nan|inf|infinity)",
    re.IGNORECASE,
)
_EXPONENT = re.compile(r"[edq][+-]?\d+\b|[+-]\d{3}(?![\d.])", re.IGNORECASE)
_LIMIT = re.compile(r"\s*(.+?)\s*(<=|>=|==)\s*(\S+)\s*")
_KINDS = ("constraints", "equalities", "extras")


class _Limit(NamedTuple):
    name: str
    sign: str
    bound: float

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.bound:.15g}"


class Reader:
    """Finds the value in a program's output. The arguments are those of `Program`."""

    def __init__(
        self,
        pattern: str | None,
        residuals: bool,
        limits: Iterable[str],
        objectives: bool | Sequence[str],
    ) -> None:
        self._is_several = bool(objectives)
        self._objectives = [] if isinstance(objectives, bool) else list(objectives)
        try:
            self._pattern = None if pattern is None else re.compile(pattern, re.MULTILINE)
        except re.error as error:
            raise InputError(f"The pattern is not a regular expression: {error}.") from None
        self._residuals = residuals
        self._limits = [_limit(text) for text in ([limits] if isinstance(limits, str) else limits)]
        if residuals and self._limits:
            raise InputError("A program that gives residuals reports nothing to put a limit on.")
        self.settings = [pattern, residuals, *map(str, self._limits), *self._objectives]

    def read(self, output: str, is_file: bool) -> Report:
        """Return what the output reports, or raise an error that says what the program did."""
        if self._is_several:
            return self._outcome(self._several(output))
        named: dict[str, Any] = {}
        if self._pattern:
            text, named = _groups(self._pattern, output)
        elif output.endswith("}") and not self._residuals:
            text = output[output.rfind("\n{") + 1 :]
        else:
            text = output if is_file and self._residuals else (output.splitlines() or [""])[-1]
        if self._residuals:
            return self._values(text)
        fields = _json_fields(text) if text.startswith("{") else {"value": self._value(text, text)}
        if len(fields) == 1 and not (named or self._limits):
            return float(fields["value"])
        return self._outcome(named | fields)

    def is_step(self, line: str) -> bool:
        """Whether a line gives a value. Others are the program's own talk."""
        if self._pattern:
            value = _value_group(self._pattern)
            return any(match[value] is not None for match in self._pattern.finditer(line))
        return bool(_NUMBER.fullmatch(line)) or (line.startswith("{") and '"value"' in line)

    def _several(self, output: str) -> dict[str, Any]:
        """Return the fields that are reported, with the objectives as their "value"."""
        if self._pattern:
            fields = _all_groups(self._pattern, output)
        elif output.endswith("}"):
            fields = _json_object(output[output.rfind("\n{") + 1 :])
        else:
            return {"value": self._values((output.splitlines() or [""])[-1])}
        if isinstance(value := fields.get("value"), list):
            return fields | {"value": [_quantity("value", each) for each in value]}
        if isinstance(value, dict):
            fields = {key: each for key, each in fields.items() if key != "value"} | value
        own = value if isinstance(value, dict) else [key for key in fields if key not in _KINDS]
        names = self._objectives or list(own)
        for name in (name for name in names if name not in fields):
            raise EvaluationError(f'did not report "{name}", only {", ".join(fields):.200}')
        objectives = {name: _quantity(name, fields.pop(name)) for name in names}
        return fields | {"value": objectives}

    def _values(self, text: str) -> list[float]:
        words = re.split(r"\s*[,;]\s*|\s+", text.strip("[]() \t"))
        return [self._value(word, text) for word in words]

    def _value(self, word: str, text: str) -> float:
        if (number := _number(word.strip(), "its value")) is not None:
            return number
        wanted = "numbers" if self._residuals or self._is_several else "a number"
        where = "matched the pattern" if self._pattern else "ends its output"
        raise EvaluationError(
            f'did not give {wanted} alone: "{text.strip():.200}" {where}. Use a pattern '
            "(--pattern) whose first group is the value"
        )

    def _outcome(self, fields: dict[str, Any]) -> Outcome:
        value = fields.pop("value")
        inequalities, equalities, extras = (_named(key, fields.pop(key, {})) for key in _KINDS)
        extras |= fields
        named = dict(zip(self._objectives, value, strict=False)) if isinstance(value, list) else {}
        quantities = extras | (value if isinstance(value, dict) else named)
        for limit in self._limits:
            if limit.name not in quantities:
                reported = ", ".join(["value", *quantities])
                raise EvaluationError(f'did not report "{limit.name}", only {reported}')
            excess = _quantity(limit.name, quantities[limit.name]) - limit.bound
            kind = equalities if limit.sign == "==" else inequalities
            kind[str(limit)] = -excess if limit.sign == ">=" else excess
        g, h = ({k: _quantity(k, v) for k, v in c.items()} for c in (inequalities, equalities))
        return Outcome(value, constraints=g, equalities=h, extras=extras)


def _value_group(pattern: re.Pattern[str]) -> int:
    return pattern.groupindex.get("value", min(pattern.groups, 1))


def _groups(pattern: re.Pattern[str], output: str) -> tuple[str, dict[str, Any]]:
    """Return the value's text and the other named groups, each from its last match."""
    value = _value_group(pattern)
    others = {name: group for name, group in pattern.groupindex.items() if group != value}
    last: dict[int, re.Match[str]] = {}
    for match in pattern.finditer(output):
        last |= {group: match for group in (value, *others.values()) if match[group] is not None}
    if value not in last:
        raise EvaluationError(f"gave nothing that matches {pattern.pattern}")
    texts = {group: _whole(match, group) for group, match in last.items()}
    named: dict[str, Any] = {name: texts[group] for name, group in others.items() if group in last}
    for name, text in named.items():
        if _NUMBER.fullmatch(text):
            named[name] = _number(text, name)
    return texts[value], named


def _all_groups(pattern: re.Pattern[str], output: str) -> dict[str, Any]:
    """Return each group from its last match. If none has a name, they are the "value"."""
    groups = pattern.groupindex or {str(n): n for n in range(1, pattern.groups + 1)}
    last: dict[str, str] = {}
    for match in pattern.finditer(output):
        last |= {name: _whole(match, n) for name, n in groups.items() if match[n] is not None}
    if not groups or len(last) < len(groups):
        raise EvaluationError(f"gave nothing that matches each group of {pattern.pattern}")
    fields = {n: _number(last[n], n) if _NUMBER.fullmatch(last[n]) else last[n] for n in groups}
    return fields if pattern.groupindex else {"value": list(fields.values())}


def _whole(match: re.Match[str], group: int) -> str:
    r"""Return a group with the exponent that follows it: [\d.]+ must not read 1.5D+03 as 1.5."""
    text, rest = match[group].strip(), _EXPONENT.match(match.string, match.end(group))
    return text + rest[0] if rest and _NUMBER.fullmatch(match[group].lstrip() + rest[0]) else text


def _number(word: str, what: str) -> float | None:
    if set(word) == {"*"}:
        raise EvaluationError(
            f"gave {word} for {what}, as Fortran does when a number is too wide for its format"
        )
    if not (parts := _NUMBER.fullmatch(word)):
        return None
    digits, power = parts["digits"] or parts["fraction"], parts["power"] or parts["bare_power"]
    return float(f"{digits}e{power}" if power else word)


def _quantity(name: str, reported: object) -> float:
    """Return a reported quantity that must be a number. JSON has only null for a NaN."""
    if (number := math.nan if reported is None else _number(str(reported), name)) is None:
        raise EvaluationError(f'gave {reported!r:.60} for "{name}", which is no number')
    return number


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise EvaluationError(f'ended with "{text:.200}", which is not JSON: {error}') from None
    return fields


def _json_fields(text: str) -> dict[str, Any]:
    if "value" not in (fields := _json_object(text)):
        raise EvaluationError(f'gave JSON without a "value": {text:.200}')
    return fields | {"value": _quantity("value", fields["value"])}


def _named(key: str, reported: object) -> dict[str, Any]:
    if isinstance(reported, Mapping):
        return dict(reported)
    if isinstance(reported, list):
        return {f"{key}[{index}]": item for index, item in enumerate(reported)}
    return {key: reported}


def _limit(text: str) -> _Limit:
    if (parts := _LIMIT.fullmatch(text)) and _NUMBER.fullmatch(parts[3]):
        return _Limit(parts[1], parts[2], _quantity(parts[1], parts[3]))
    raise InputError(
        f'Cannot read the limit "{text}". Write a name, <=, >= or ==, and a number, in quotes on '
        "the command line: 'stress <= 250'."
    )
