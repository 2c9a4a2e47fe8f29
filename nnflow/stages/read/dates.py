"""Read dates and times of day as people write them."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.stages.read.text import Text, map_distinct, matches, try_cast

TIME = pa.timestamp("us")
SPAN = pa.duration("us")

_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:n]: i for i, name in enumerate(_NAMES.split(), 1) for n in (3, 9)} | {"sept": 9}

DAY_NUMBER = r"^[2-5]\d{4}(\.\d+)?$"  # a spreadsheet's count of days, from 1954 to 2064
DAY_OF_1970 = 25_569
SINCE = 1950  # the first year that two digits stand for
DAY_AND_CLOCK = r"^(?P<day>.*?)(?:[ T,]+(?P<clock>\d\d?:\d\d.*))?$"
EITHER_ORDER = re.compile(r"(\d\d?)(?:/(\d\d?)/(\d{4}|\d\d)|-(\d\d?)-(\d{4}))")
MONTH_AND_YEAR = r"(?P<m>[a-z]{3,9})-(?P<y>\d\d)"  # how a spreadsheet saves 2024-01
DAYS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<y>[12]\d{3})[-/](?P<m>\d\d)",
        r"(?P<m>\d\d?)/(?P<y>[12]\d{3})",
        r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>\d{4})[- ]?Q(?P<q>[1-4])",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})",  # nobody puts the month first with dots
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
        r"(\w+, )?(?P<d>\d\d?)(st|nd|rd|th|\.)?[-/ ]?(?P<m>[a-z]+)[-/ .,]*(?P<y>\d{4}|\d\d)",
        r"(\w+, )?(?P<m>[a-z]+)[-. ]+((?P<d>\d\d?)(st|nd|rd|th)?[-, ]+)?(?P<y>\d{4})",
        MONTH_AND_YEAR,
    )
]
CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:[:.](?P<m>[0-5]\d)(?:[:.](?P<s>[0-5]\d(?:[.,]\d+)?))?)? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?",
    re.IGNORECASE,
)


def check_format(stated: str) -> str:
    sample = datetime(2001, 2, 3, tzinfo=UTC)
    try:
        if "%" in stated and datetime.strptime(sample.strftime(stated), stated):
            return stated
    except (ValueError, re.error):
        pass
    raise ValueError('write it with the codes of strptime, such as "%d/%m/%Y %H:%M"')


def parse_times(
    text: Text, values: pa.Array, stated: str | None, day_first: bool | None
) -> tuple[pa.Array, bool | None]:
    """A time for each value, or null; and whether the day came first, if that was in question.

    `day_first` decides only what the values leave open.
    """
    if stated:
        times = _in_their_century(values, partial(_by_format, stated), TIME)
        if 2 * (times.null_count - values.null_count) < len(values) - values.null_count:
            return times, None
        if day_first is None and "%d" in stated and "%m" in stated and stated[:2] != "%Y":
            day_first = stated.index("%d") < stated.index("%m")
    for iso in (TIME, pa.timestamp("us", "UTC")):
        if (times := try_cast(values, iso)) is not None:
            return times.cast(TIME), None
    if not matches(values, DAY_NUMBER).false_count:
        seconds = pc.round(pc.multiply(pc.subtract(values.cast(pa.float64()), DAY_OF_1970), 86_400))
        return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(TIME), None
    parts = pc.extract_regex(values, DAY_AND_CLOCK)
    days, clocks = (pc.struct_field(parts, part) for part in ("day", "clock"))
    day_first = _find_order(text, days, day_first)
    _refuse_days_without_year(text, days)
    midnights = _in_their_century(days, partial(_day, day_first=bool(day_first)), pa.date32())
    return pc.add(midnights.cast(TIME), parse_clocks(clocks)), day_first


def parse_clocks(values: pa.Array) -> pa.Array:
    """The time since midnight in UTC for each value, or null."""
    return map_distinct(values, _clock, SPAN)


def look_like_times(values: pa.Array, stated: str | None) -> bool:
    """Whether most of the first values are dates."""
    probe = values.drop_null()[:20].to_pylist()
    dates = 0
    for value in filter(re.compile(r"\d\d").search, probe):
        parts = re.fullmatch(DAY_AND_CLOCK, value[:60])
        day = parts["day"] if parts else ""
        by_format = stated and _by_format(stated, value)
        dates += bool(by_format or _day(day, True) or _day(day, False))
    return 2 * dates > len(probe)


def _in_their_century(values: pa.Array, read: Callable[..., object], type: pa.DataType) -> pa.Array:
    """Years of two digits lie in 1950-2049, or in 1930-2029 if that would tear a series apart."""
    times = map_distinct(values, read, type)
    years = pc.min_max(pc.year(times)).as_py()
    if years["min"] and years["min"] < 1960 and years["max"] >= 2030:
        return map_distinct(values, partial(read, since=1930), type)
    return times


def _full_year(year: int, since: int) -> int:
    return since + (year - since) % 100


def _refuse_days_without_year(text: Text, days: pa.Array) -> None:
    """Jan-15 is a month of 2015 if no month has such a day, or if the rows go month by month."""
    short = matches(days, f"(?i)^{MONTH_AND_YEAR}$")
    found = [day.lower().split("-") for day in days.filter(short).unique().to_pylist()]
    if all(1 <= int(number) <= 31 for _, number in found):
        monthly = [a != b and abs(int(m) - int(n)) <= 1 for (a, m), (b, n) in pairwise(found)]
        if 2 * sum(monthly) < len(monthly):
            hint = 'If it is a year, set `date_format: "%b-%y"`.'
            text.refuse(short, "could end in a day or in a year", hint)


def _by_format(stated: str, value: str, since: int = SINCE) -> datetime | None:
    try:
        time = datetime.strptime(value, stated)
        if "%y" in stated:
            time = time.replace(year=_full_year(time.year, since))
    except ValueError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _find_order(text: Text, days: pa.Array, default: bool | None) -> bool | None:
    open_days = [
        day for day in days.drop_null().unique().to_pylist() if EITHER_ORDER.fullmatch(day)
    ]
    if not open_days:
        return None
    readings = [(day, _day(day, True), _day(day, False)) for day in open_days]
    lead = sum(bool(first) - bool(second) for _, first, second in readings)
    if lead or default is not None:
        return lead > 0 if lead else default
    doubtful = [day for day, first, second in readings if first != second]
    text.refuse(
        pc.is_in(days, pa.array(doubtful, pa.string())),
        "could have the day or the month first",
        'Set `date_format`, such as "%d/%m/%Y" or "%m/%d/%Y".',
    )
    return None


def _day(text: str, day_first: bool, since: int = SINCE) -> date | None:
    if either := EITHER_ORDER.fullmatch(text):
        first, second, year = filter(None, either.groups())
        parts = {"y": year, "d": first, "m": second}
        if not day_first:
            parts |= {"d": second, "m": first}
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in DAYS)), None):
        parts = found.groupdict()
    else:
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year = _full_year(year, since)
    try:
        month = 3 * int(parts["q"]) - 2 if "q" in parts else MONTHS.get(parts["m"].lower())
        return date(year, month or int(parts["m"]), int(parts.get("d") or 1))
    except ValueError:
        return None


def _clock(text: str) -> timedelta | None:
    found = CLOCK.fullmatch(text or "0")
    if not found or int(found["h"]) > (12 if found["half"] else 24):
        return None
    hours = int(found["h"])
    if found["half"]:
        hours = hours % 12 + (12 if found["half"].lower() == "pm" else 0)
    seconds = float((found["s"] or "0").replace(",", "."))
    zone = timedelta(hours=int(found["zone_h"] or 0), minutes=int(found["zone_m"] or 0))
    local = timedelta(hours=hours, minutes=int(found["m"] or 0), seconds=seconds)
    return local + zone if found["sign"] == "-" else local - zone
