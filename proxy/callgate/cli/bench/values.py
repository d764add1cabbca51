"""Reads the values of flags."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import click


def comma_list(read: Callable[[str], Iterable[object]]) -> Callable[[object, object, str | None], tuple[object, ...]]:
    def callback(_ctx: object, _param: object, text: str | None) -> tuple[object, ...]:
        if text is None:
            return ()
        items = [item.strip() for item in text.split(",") if item.strip()] or [""]
        return tuple(dict.fromkeys(each for item in items for each in read(item)))

    return callback


def read_name(text: str) -> list[str]:
    if not text:
        raise click.BadParameter("name at least one case")
    return [text]


def read_level(text: str) -> range:
    found = re.fullmatch(r"L?([1-5])(?:-L?([1-5]))?", text, re.IGNORECASE)
    if not (found and (levels := range(int(found[1]), int(found[2] or found[1]) + 1))):
        raise click.BadParameter(f"{text!r} is not a level; write numbers from 1 to 5, such as 1,3 or 2-4")
    return levels


def read_temperature(text: str) -> list[float | None]:
    return [None if text == "default" else _within(text, 2, "a temperature from 0 to 2, such as 0.7, or `default`")]


def to_rate(_ctx: object, _param: object, text: str | None) -> float | None:
    return None if text is None else _within(text, 1, "a rate from 0 to 1, such as 0.9")


def _within(text: str, most: float, what: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= most:
            return abs(float(text))
    raise click.BadParameter(f"{text!r} is not {what}")
