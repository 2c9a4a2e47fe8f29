"""The ways people write that a value is missing."""

SPREADSHEET_ERRORS = frozenset(["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"])
AMONG_TEXT = SPREADSHEET_ERRORS | {
    "",
    "?",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "NULL",
    "null",
    "<NA>",
    "\\N",
}
# Among text these can be labels: sodium, a name, a full stop.
AMONG_NUMBERS = AMONG_TEXT | {"na", "Na", "N/a", "n.a.", "N.A.", "nan", "NAN", "Null", "NaT", "."}
