"""Numbers that stand for categories."""

from collections.abc import Iterator

from nnflow.engine.advice import fixes
from nnflow.engine.advice.lesson import Finding, Lesson, others, span
from nnflow.engine.evidence import acts_as_code, responses
from nnflow.engine.facts import Facts


def month_as_number(lesson: Lesson) -> Iterator[Finding]:
    if found := [column for column in _bare(lesson) if column.is_calendar_part()]:
        why = "So the two ends of the cycle lie furthest apart, and a peak in it is hard to learn."
        yield _finding(lesson, found, why)


def code_as_number(lesson: Lesson) -> Iterator[Finding]:
    if not (columns := [column for column in _bare(lesson) if not column.is_calendar_part()]):
        return
    y = responses(lesson.train) if lesson.targets else None
    named = [column for column in columns if column.is_named_as_code()]
    acting = [c for c in columns if y is not None and c not in named and acts_as_code(c, y)]
    if named:
        yield _finding(lesson, named + acting, "Its name says that they are codes, not amounts.")
    elif acting:
        why = "They matter to the target, and yet neighbours are no more alike than any two."
        yield _finding(lesson, acting, why)


def _bare(lesson: Lesson) -> list[Facts]:
    """The whole numbers that reach the trainer in no code at all."""
    return [
        column
        for name, column in lesson.facts.items()
        if name not in lesson.blamed
        and all(form.code is None for form in lesson.forms[name])
        and column.whole
    ]


def _finding(lesson: Lesson, columns: list[Facts], why: str) -> Finding:
    first, names = columns[0], [column.name for column in columns]
    evidence = (
        f'"{first.name}" is given as one number, with {len(first.counts):,} values '
        f"{span(first.table, first.name)}. {why}{others(names)}"
    )
    return Finding(names, evidence, fixes.encoding("For a unit for each value", lesson, names))
