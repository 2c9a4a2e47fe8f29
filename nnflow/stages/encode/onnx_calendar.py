"""The parts of a time in an ONNX graph, which has no dates: times are seconds since 1970."""

import numpy as np

from nnflow.contract import Floats, onnx

_CYCLE = 146_097  # days in 400 years, after which the calendar repeats


def part_of(seconds: Floats, part: str) -> Floats:
    """One of the parts that encode.calendar names, as a number. NaN stays NaN."""
    days = seconds // 86_400
    since_monday = (days + 3) % 7
    match part:
        case "minute":
            return seconds // 60 % 60
        case "hour":
            return seconds // 3600 % 24
        case "weekday":
            return since_monday + 1
        case "weekend":
            return since_monday // 5
        case "week":
            return _place(days + 3 - since_monday, "Y")[1] // 7 + 1
        case "day" | "yearday":
            return _place(days, "M" if part == "day" else "Y")[1] + 1
        case "year":
            return _place(days, "Y")[0] + 1970
    months = _place(days, "M")[0] % 12
    return (months // 3 if part == "quarter" else months) + 1


def _place(days: Floats, unit: str) -> tuple[Floats, Floats]:
    """The whole months or years since 1970, and the days since the last of them began."""
    count = 400 * (12 if unit == "M" else 1)
    starts = np.arange(count).astype(f"M8[{unit}]").astype("M8[D]").astype(np.float64)
    within = days % _CYCLE
    # Their mean length gives the right one, or else one of its neighbours.
    guess = np.where(np.isnan(within), 0, within * count // _CYCLE).astype(np.int64)
    late = within >= onnx.take(np.append(starts[1:], _CYCLE), guess)
    units = guess + late - (within < onnx.take(starts, guess))
    return days // _CYCLE * count + units, within - onnx.take(starts, units)
