"""Read numbers as people write them: 1,234.5 and 1.234,5 and (12) and $3 and 40%."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.stages.read.cells import Cells
from nnflow.stages.read.text import PROBE, Text, lost, matches, try_cast

OTHER_MARK = {".": ",", ",": "."}
CURRENCY = "[$€£¥₹]"
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is a little over one, or over a thousand
DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
NO_WORD = r"^[^A-Za-z]+([eE][^A-Za-z]+)?$|^[-+]?(?i:inf|infinity)$"


def _spelling(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]} '’]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return rf"^[-+]?((({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"


SPELLING = {mark: _spelling(mark) for mark in OTHER_MARK}


def are_numbers(values: pa.Array) -> pa.Array:
    """A mask of the values that are numbers with one decimal mark or the other."""
    wordless = matches(values, NO_WORD)
    if not wordless.true_count:
        return wordless
    bare = _bare(pc.if_else(wordless, values, None))
    spelled = pc.or_(*(matches(bare, spelling) for spelling in SPELLING.values()))
    return pc.and_kleene(wordless, spelled)


def parse_numbers(
    text: Text,
    values: pa.Array,
    plain: pa.Array | None,
    stated: str | None,
    settle: Callable[[str], str | None],
) -> tuple[pa.Array, str | None]:
    """A number for each value, or null; and the decimal mark, if it was in question.

    `plain` is Arrow's own reading of the values, if it has one.
    `settle` is asked for the decimal mark when every "." or "," could also group thousands.
    """
    if plain is not None and stated != "," and (stated or not _all_either_way(values)):
        return plain, None
    if plain is not None and not stated and settle(".") == ".":
        return plain, None
    bare = _bare(values)
    mark = stated or _likelier_mark(bare)
    if mark is None and (doubtful := matches(bare, EITHER_WAY)).true_count:
        mark = settle("," if pc.and_(doubtful, matches(bare, ",")).true_count else ".")
        if mark is None:
            text.refuse(
                doubtful,
                "could have a decimal mark or a thousands separator",
                'Set `decimal: ","` or `decimal: "."` to say which mark starts the decimals.',
            )
    return _in_one_unit(text, values, spelled_with(bare, mark or ".")), mark


def spelled_with(values: pa.Array, mark: str) -> pa.Array:
    """The values that are numbers with this decimal mark, as Arrow reads them; null otherwise."""
    digits = pc.if_else(matches(values, SPELLING[mark]), values, None)
    digits = pc.replace_substring_regex(digits, f"[{OTHER_MARK[mark]} '’]", "")
    return pc.replace_substring(digits, ",", ".")


def file_mark(cells: Cells) -> str | None:
    """The decimal mark of a file, if the numbers in its opening rows agree on one."""
    texts = [column[:PROBE] for column in cells.columns.values() if column.type == pa.string()]
    values = pa.chunked_array([c for text in texts for c in text.chunks], pa.string()).unique()
    bare = _bare(pc.utf8_trim_whitespace(values.filter(matches(values, "[.,]"))))
    point, comma = (matches(bare, SPELLING[mark]) for mark in ".,")
    points, commas = pc.and_not(point, comma).true_count, pc.and_not(comma, point).true_count
    return None if bool(points) == bool(commas) else "." if points else ","


def _all_either_way(values: pa.Array) -> bool:
    """Whether plain numbers have points, and each of them could group thousands."""
    for value in values[:16].to_pylist():  # nearly always enough, and far quicker than a search
        if value and "." in value and not re.match(EITHER_WAY, value):
            return False
    pointed = values.filter(pc.match_substring(values, "."))
    return len(pointed) > 0 and not matches(pointed, EITHER_WAY).false_count


def _likelier_mark(bare: pa.Array) -> str | None:
    point, comma = (matches(bare, SPELLING[mark]).true_count for mark in ".,")
    if point != comma:
        return "." if point > comma else ","
    return None


def _bare(values: pa.Array) -> pa.Array:
    """Digits, marks and a leading sign, without currency or percent signs."""
    if not matches(values, r"[^-+.,\deE]|-$").true_count:
        return values
    values = pc.utf8_normalize(values, "NFKC")  # full-width digits, no-break spaces
    for pattern, replacement in (
        ("[−–]", "-"),
        ("∞", "inf"),
        (rf" ?({CURRENCY}|%) ?", ""),
        (r"^\((.*)\)$", r"-\1"),
        (r"^(.*[.,]\d+|\d+)-$", r"-\1"),
    ):
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def _in_one_unit(text: Text, values: pa.Array, digits: pa.Array) -> pa.Array:
    units = pc.extract_regex(values, f"(?P<unit>{CURRENCY}|%)")
    units = pc.if_else(digits.is_valid(), pc.struct_field(units, "unit"), None)
    used = units.drop_null().unique().to_pylist()
    hint = "Write the column in one unit, or set its `types` to category."
    if len(used) > 1:
        text.refuse(pc.not_equal(units, used[0]), f"is not in {used[0]}, as others are", hint)
    if used == ["%"]:
        bare = pc.and_(lost(digits, units), pc.not_equal(digits.cast(pa.float64()), 0))
        text.refuse(bare, "has no % sign, as others have", hint)
        # Moving the point in the text gives just the number that 0.07 would; 7 / 100 need not.
        moved = try_cast(pc.binary_join_element_wise(digits, "e-2", ""), pa.float64())
        return pc.divide(digits.cast(pa.float64()), 100.0) if moved is None else moved
    return digits.cast(pa.float64())
