"""Times as they are spelt, and the choice between day first and month first."""

from __future__ import annotations

import datetime as dt
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdframe.errors import DataError
from fdframe.reading.choices import quoted
from fdframe.reading.columns import Floats, Ints

NO_TIME = np.iinfo(np.int64).min
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

_MONTHS = (
    "jan|ene|gen f[eé][bv] m[aä]r|mrz|mrt a[pbv]r ma[yig]|mei jun|juin|giu jul|juil|lug aug|ago|ao[uû] se[pt] o[cku]t "
    "nov d[eéi][cz]"
)
"""How each month's name begins, in the languages of western Europe."""
_WORD = r"[A-Za-zäéû]{3,10}\.?"
_DATE = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?[日.]?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)|(?:19|20)\d{6}"
    rf"|\d\d?\.?[-/ ]?{_WORD}[-/, ]*(?:\d{{4}}|\d\d)|{_WORD}[-/ ]\d\d?[-/, ]+(?:\d{{4}}|\d\d)"
    rf"|\d{{4}}[-/ ]{_WORD}[-/ ]\d\d?"
)
_STAMP = (
    rf"^(?:(?:{_WORD},? )??(?P<date>{_DATE})(?:[ T_,:-]+|$))?"
    r"(?:(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?)?)?"
    r"[  \xa0]?(?P<half>[AaPp]\.? ?[Mm]\.?)? ?(?P<zone>Z|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{3,4})?)?$"
)
_ONE_STAMP = re.compile(_STAMP, re.ASCII)
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "EDT": -4, "CDT": -5, "MDT": -6}
_ZONES |= {"PDT": -7, "EST": -5, "MST": -7, "PST": -8, "BST": 1, "JST": 9}
_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}


class Parsed(NamedTuple):
    wall: Ints
    """What the clock showed, in microseconds; ``NO_TIME`` for a word that is no time."""
    offsets: Floats | None = None
    """Seconds ahead of UTC, if any word tells."""
    order: str = "year-first"
    is_mixed: bool = False
    """Whether some dates have the year first and others do not."""


def kind_of(text: str) -> str | None:
    """Whether a cell is a ``date``, a ``clock`` time, or a ``stamp`` with both."""
    match = _ONE_STAMP.match(text) if 3 < len(text) < 60 else None
    if match is None or text.isdecimal():
        return None
    if not match["date"]:
        return "clock" if ":" in text and match["minute"] else None
    if re.search("[A-Za-z]", match["date"]) and _month(match["date"]) is None:
        return None
    return "stamp" if match["hour"] else "date"


def parse(words: Any, order: str | None) -> Parsed:
    """The time of each of these distinct words."""
    try:
        return Parsed(words.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy())
    except pa.ArrowInvalid:
        pass
    found = pc.extract_regex(words, _STAMP)
    parts = {part.name: cells.fill_null("") for part, cells in zip(found.type, found.flatten(), strict=True)}
    clock = _clock(parts)
    dates, zones = parts["date"].dictionary_encode(), parts["zone"].dictionary_encode()
    spelt = dates.dictionary.to_pylist()
    readings = {}
    for candidate in [order] if order else _ORDERS:
        days = np.array([_day(date, candidate) for date in spelt], np.int64)[dates.indices.to_numpy()]
        readings[candidate] = np.where((days == NO_TIME) | (clock < 0), NO_TIME, days + clock)
    unsure = [date for date in spelt if re.fullmatch(r"\d\d?\D+\d\d?\D+\d+", date) and _month(date) is None]
    order = order or _likely_order(readings, unsure)
    offsets = np.array([_offset(zone) for zone in zones.dictionary.to_pylist()])[zones.indices.to_numpy()]
    is_mixed = bool(unsure) and any(re.match(r"\d{4}", date) for date in spelt)
    return Parsed(readings[order], None if np.isnan(offsets).all() else offsets, order if unsure else "", is_mixed)


def _clock(parts: dict[str, Any]) -> Ints:
    """Microseconds since midnight, or -1."""

    def number(cells: Any) -> Ints:
        return np.asarray(pc.ascii_lpad(cells, 1, "0").cast(pa.int64()))

    hour, minute, second = (number(parts[name]) for name in ("hour", "minute", "second"))
    fraction = number(pc.ascii_rpad(parts["fraction"], 9, "0")) // 1000
    has_half = np.asarray(pc.not_equal(parts["half"], ""))
    is_late = np.asarray(pc.starts_with(pc.ascii_lower(parts["half"]), "p"))
    hour = np.where(has_half & (hour <= 12), hour % 12 + 12 * is_late, hour)
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    return np.where((minute < 60) & (second <= 60) & (clock <= DAY), clock, -1)


def _month(date: str) -> int | None:
    name = re.search(r"[^\W\d]{3,}", date)
    patterns = enumerate(_MONTHS.split(), 1) if name else ()
    return next((month for month, pattern in patterns if name and re.match(pattern, name[0].lower())), None)


def _day(date: str, order: str) -> int:
    fields = re.findall(r"\d+", f"{date[:4]} {date[4:6]} {date[6:]}" if date.isdecimal() else date)
    if len(fields) == 2 and (month := _month(date)):
        fields.insert(1, str(month))
        order = "day-first" if order != "year-first" or date[0].isalpha() else order
    if len(fields) != 3:
        return NO_TIME
    year, month, day = (int(fields[k]) for k in _ORDERS["year-first" if len(fields[0]) == 4 else order])
    try:
        return (dt.date(year + (year < 70) * 100 + (year < 100) * 1900, month, day) - dt.date(1970, 1, 1)).days * DAY
    except ValueError:
        return NO_TIME


def _likely_order(readings: dict[str, Ints], unsure: list[str]) -> str:
    """The order that leaves no date impossible; failing that, the one in which the rows run on through midnight."""
    if not unsure:
        return "day-first"

    def merit(order: str) -> tuple[int, int, bool]:
        times = np.sort(readings[order][readings[order] != NO_TIME])
        midnights = np.count_nonzero((np.diff(times // DAY) > 0) & (np.diff(times) < DAY))
        # Nobody writes the month first with dots, and a year of two digits comes last unless the rows say otherwise.
        return len(times), int(midnights), order == "day-first" or (order == "month-first" and "." not in unsure[0])

    merits = {order: merit(order) for order in readings}
    best, second, _ = sorted(merits, key=lambda order: merits[order], reverse=True)
    differing = [date for date in unsure if NO_TIME != _day(date, best) != _day(date, second) != NO_TIME]
    if merits[best] == merits[second] and differing:
        one, other = (np.datetime64(_day(differing[0], order), "us").item() for order in (best, second))
        raise DataError(
            f"nothing tells whether the date {quoted(differing[0])} is {one.day} {one:%B} or {other.day} {other:%B}; "
            f"give --dates {best} or --dates {second}"
        )
    return best


def _offset(zone: str) -> float:
    """A name that several zones share, such as CST, says nothing."""
    if match := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        return int(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60) if int(match[2]) < 15 else np.nan
    return _ZONES.get(zone, np.nan) * 3600


def of_numbers(numbers: Floats) -> tuple[Parsed, str] | None:
    """Times from 1980 to 2100 written as numbers, and the name of their kind."""
    known = np.isfinite(numbers)
    if not known.any():
        return None
    low, high, plain = numbers[known].min(), numbers[known].max(), np.where(known, numbers, 0)
    for digits in (8, 12, 14):
        if low >= 1980 * 10 ** (digits - 4) and high < 2100 * 10 ** (digits - 4) and not (plain % 1).any():
            text = pa.array(plain.astype(np.int64) * 10 ** (14 - digits)).cast(pa.string())
            wall = parse(pc.binary_replace_slice(text, 8, 8, "T"), "year-first").wall
            if (wall[known] != NO_TIME).all():
                return Parsed(np.where(known, wall, NO_TIME)), "digits from the year down"
    if low > 29_221 and high < 73_051:
        seconds = (plain - 25_569) * 86_400
        # Five decimals of a day, as spreadsheets often save, are good to half a second.
        is_rough = np.allclose(plain * 1e7, np.round(plain * 1e7), rtol=0, atol=1e-3)
        is_whole = np.abs(seconds - np.round(seconds)).max() < (0.44 if is_rough else 0.005)
        wall = np.round(seconds * (1 if is_whole else 1000)).astype(np.int64) * (SECOND if is_whole else 1000)
        return Parsed(np.where(known, wall, NO_TIME)), "a spreadsheet's day numbers"
    for unit, size in (("seconds", 1e6), ("milliseconds", 1e3), ("microseconds", 1), ("nanoseconds", 1e-3)):
        if low * size > 3.2e14 and high * size < 4.1e15:
            return Parsed(np.where(known, np.round(plain * size).astype(np.int64), NO_TIME)), f"{unit} since 1970, UTC"
    return None


def shown(time: int | np.integer[Any]) -> str:
    return str(np.datetime64(int(time), "us").astype("M8[s]")).replace("T", " ")
