"""Free text, written as an example whose essential parts stand in brackets: `The [report] is [ready|done]`.

Each bracket must show in the text in one of its alternatives. A word may go on past the bracket, which allows for
inflection. Numbers, dates and times match in any usual spelling.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from callgate.bench.languages import folded

_KEY = re.compile(r"(?<!\\)\[([^\[\]]+)\]")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_DATE = re.compile(r"([0-9]{4})-(0[1-9]|1[0-2])-([0-9]{2})")
_TIME = re.compile(r"([0-9]{2}):([0-9]{2})")
_MONTHS = re.findall(
    r"\S+", "jan|янв feb|фев mar|мар apr|апр may|ма[йя] jun|июн jul|июл aug|авг sep|сен oct|окт nov|ноя dec|дек"
)
# "1,250" is one number in English, another in Russian and two in a list, so each reading is tried.
_READINGS = tuple(
    (re.compile(rf"(?<![0-9])(?<![0-9]\.){pattern}(?![0-9])"), str.maketrans(marks))
    for pattern, marks in (
        (r"[0-9]{1,3}(?:[, ][0-9]{3})+(?:\.[0-9]+)?", {",": "", " ": ""}),
        (r"[0-9]+(?: [0-9]{3})*,[0-9]+", {",": ".", " ": ""}),
    )
)
_PLAIN_NUMBER = re.compile(r"(?<![0-9])[0-9]+(?:\.[0-9]+)?")
# The digits of ids, dates and times are not quantities.
_NOT_QUANTITY = re.compile(r"\b[a-z]+-[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}(?::[0-9]{2})+")


def example(phrase: str) -> str:
    return _KEY.sub(lambda key: key[1].partition("|")[0], phrase).replace("\\[", "[")


def keys(phrase: str) -> list[str]:
    return _KEY.findall(phrase)


def lacking(phrase: str, text: str) -> str | None:
    """The first bracket that the text does not show."""
    return next((key for key in keys(phrase) if not shows(text, key)), None)


def shows(text: str, key: str) -> bool:
    text = folded(text)
    return any(_shows(text, folded(alternative)) for alternative in key.split("|") if alternative.strip())


def _shows(text: str, key: str) -> bool:
    if _NUMBER.fullmatch(key):
        wanted = Decimal(key)
        decimals = len(key.partition(".")[2])
        slack = Decimal(5).scaleb(-decimals - 1) if decimals else 0
        return any(abs(number - wanted) <= slack for number in _numbers(text))
    if date := _DATE.fullmatch(key):
        pattern = _date_pattern(key, int(date[2]), int(date[3]))
    elif time := _TIME.fullmatch(key):
        pattern = _time_pattern(int(time[1]), time[2])
    else:
        pattern = r"(?<![^\W_])" + re.escape(key) + ("(?![0-9])" if key[-1:].isdigit() else "")
    return re.search(pattern, text) is not None


def _numbers(text: str) -> Iterator[Decimal]:
    text = _NOT_QUANTITY.sub(";", text)
    for pattern, marks in _READINGS:
        yield from (Decimal(found.translate(marks)) for found in pattern.findall(text))
    yield from map(Decimal, _PLAIN_NUMBER.findall(text))


def _date_pattern(iso: str, month: int, day: int) -> str:
    name = f"(?:{_MONTHS[month - 1]})"
    spellings = (
        iso,
        rf"0?{day}(?:st|nd|rd|th|-?го|-?е)?(?: of)? {name}[^\W0-9]*",
        rf"{name}[a-z]*\.? (?:the )?0?{day}",
        rf"0?{day}[./]0?{month}",
        rf"0?{month}/0?{day}",
    )
    return rf"(?<![0-9])(?:{'|'.join(spellings)})(?![0-9])"


def _time_pattern(hour: int, minutes: str) -> str:
    past = f"(?:[:.]{minutes})" + ("?" if minutes == "00" else "")
    half = "p" if hour >= 12 else "a"
    return (
        rf"(?<![0-9:])(?:0?{hour}[:.]{minutes}|{hour % 12 or 12}{past} ?{half}\.?m|0?{hour}{past} (?:час|утра|o'clock))"
    )
