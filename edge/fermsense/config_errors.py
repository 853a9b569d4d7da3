"""Turns msgspec's complaints about a configuration into the words of the person who wrote it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any


def suggest(word: str, choices: Iterable[str]) -> str:
    import difflib

    choices = sorted(choices)
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.5):
        return f". Did you mean {folded[nearest[0]]!r}?"
    return f". Choose from {', '.join(choices[:20])}" if choices else ""


def explain(complaint: str, tables: dict[str, Any], root: type) -> str:
    """Name the table and the entry's id, show the value found, and suggest the nearest key."""
    import msgspec.inspect

    problem, _, location = complaint.partition(" - at `$")
    value: Any = tables
    types: list[Any] = [msgspec.inspect.type_info(root)]
    place = []
    for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", location):
        if key:
            value = value.get(key) if isinstance(value, dict) else None
            types = [field.type for field in _fields(types) if field.encode_name == key] or types
            place.append(key)
        elif isinstance(value, list):
            value = value[int(index)]
            name = value.get("id", value.get("name")) if isinstance(value, dict) else None
            place[-1] += f" {name!r}" if name is not None else f" number {int(index) + 1}"

    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        keys = {field.encode_name for field in _fields(types)}
        problem = f"unknown key {unknown[1]!r}{suggest(unknown[1], keys)}"
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem = f"the key {missing[1]!r} is missing"
    elif re.match(r"Invalid (enum )?value", problem):
        problem = f"{value!r} is not allowed{suggest(str(value), _allowed(types))}"
    elif problem.startswith("Expected") and isinstance(value, str | int | float):
        problem = f"found {value!r}. {problem.replace('`str`', 'text in quotes')}"
    return ": ".join(filter(None, (", ".join(place), problem))) + ("" if problem[-1] in ".?" else ".")


def _flattened(types: Iterable[Any]) -> Iterator[Any]:
    """Look through unions and lists."""
    for each in types:
        inner = getattr(each, "types", None) or ([each.item_type] if hasattr(each, "item_type") else None)
        yield from _flattened(inner) if inner else (each,)


def _fields(types: Iterable[Any]) -> list[Any]:
    return [field for each in _flattened(types) for field in getattr(each, "fields", ())]


def _allowed(types: Iterable[Any]) -> list[str]:
    """The values of a literal, or the tags of a union."""
    return [
        str(v) for each in _flattened(types) for v in getattr(each, "values", [getattr(each, "tag", "")]) if v
    ]
