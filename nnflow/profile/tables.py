"""The spec for a table of independent rows: a network if it has a target, and else a map."""

import numpy as np

from nnflow.contract import TRAIN, DataError, Table, counted
from nnflow.engine import evidence
from nnflow.engine.facts import FEWEST, SAMPLE, Facts, sample
from nnflow.profile import inputs, networks
from nnflow.profile.draft import Draft, one_or_all
from nnflow.profile.sorting import Sorting, make_way, require_lessons
from nnflow.profile.source import Source, split_as_run

_CELLS = 4_000_000  # that are looked at to choose
_MANY = 12  # numbers, among which some are likely to be noise


def network_spec(source: Source) -> Draft:
    draft = Draft()
    table = _read_and_split(draft, Sorting.of(source))
    table = make_way(draft, table, table.schema.names(role="target"))
    require_inputs(table)
    train = inputs.expand_dates(draft, _training(table))
    _log_targets(draft, table, train)
    numbers, vectors = inputs.inputs_of(train, "number"), inputs.inputs_of(train, "vector")
    y = evidence.responses(train)
    telling = evidence.telling(numbers, y) if len(numbers) >= _MANY else None
    undated = [column for column in numbers if table.schema[column.name].kind != "time"]
    special = [c.name for c in undated if evidence.has_special_values(c, y, inputs.LEVELS)]
    if numbers or vectors:
        inputs.fill_gaps(draft, train)
    if vectors:
        inputs.standardise(draft, {"kind": "vector"})
    if numbers:
        inputs.add_thermometers(draft, train, len(table), telling)
        inputs.single_out_values(draft, train, special)
        inputs.tame_tails(draft, train)
        inputs.standardise(draft, inputs.NUMBERS)
    _encode_categories(draft, table)
    noisy = telling is not None and 0 < len(telling) < len(numbers) / 10
    networks.add_network(draft, len(table), noisy=noisy)
    networks.add_evaluators(draft, table)
    return draft


def _read_and_split(draft: Draft, sorting: Sorting) -> Table:
    """The split is made first and written second, as training rows decide some of the types."""
    split, table = Draft(), sorting.table
    require_rows(table, table.schema.names(role="target"))
    why = "A fifth of the rows is kept out of every choice, for an honest score."
    if group := one_or_all(sorting.groups[:1]):
        why += " Related rows stay on one side."
    shares = {"validation": networks.validation(len(table)), "test": 0.2, "group": group}
    sorting.table = table = split_as_run(table, split, why, "split.random", **shares)
    require_lessons(table.take(table.rows_in(TRAIN)))
    train = _training(table)
    y = evidence.responses(train)
    sorting.as_categories(
        [c.name for c in sorting.open_inputs(train) if evidence.acts_as_code(c, y)],
        "In the training rows, neighbouring values are no more alike than any, so codes: {}.",
    )
    sorting.write(draft)
    draft.stages += split.stages
    return sorting.table


def map_spec(source: Source) -> Draft:
    sorting, draft = Sorting.of(source), Draft()
    require_inputs(sorting.table)
    sorting.write(draft)
    written = ("unit", "unit_row", "unit_col", "unit_distance")
    if taken := {name: f"{name}_in_file" for name in written if name in sorting.table}:
        draft.add("The map writes columns of these names.", "select.columns", rename=taken)
    table = sorting.table.renamed(taken)
    train = inputs.expand_dates(draft, _training(table))
    if len(inputs.inputs_of(train)) > len(inputs.inputs_of(train, "category")):
        inputs.tame_tails(draft, train)
        inputs.standardise(draft)
    _encode_categories(draft, table, units=50)
    networks.add_map(draft, len(table))
    return draft


def require_rows(table: Table, targets: list[str]) -> None:
    for name in targets:
        if (rows := int((~table.missing(name)).sum())) < FEWEST:
            raise DataError(
                f'Only {counted(rows, "row")} can teach "{name}".\n'
                f"It takes {FEWEST} to learn, to stop learning in time and to test."
            )


def require_inputs(table: Table) -> None:
    if not table.schema.names(role="input"):
        raise DataError(
            "No column is left to learn from, once identifiers, free text and constants are set "
            "aside.\nTo keep a column, state its type: --set 'types={NAME: category}'."
        )


def _training(table: Table) -> Table:
    """As many of the training rows as it takes to choose; only those that have the first target."""
    usable = table.rows_in(TRAIN)
    for name in sorted(table.schema.names(role="target"))[:1]:
        usable &= ~table.missing(name)
    rows = np.flatnonzero(usable)
    return table.take(rows[sample(len(rows), min(SAMPLE, max(_CELLS // len(table.schema), 500)))])


def _log_targets(draft: Draft, table: Table, train: Table) -> None:
    train = train.take(sample(len(train), 5000))
    known = [column for column in inputs.inputs_of(train) if len(column.known)]
    for name in train.schema.names(role="target", kind="number")[:4]:
        target = Facts(train, name)
        # A negative value in any row would stop the run.
        if target.skew < 2 or Facts(table, name).known.min() < 0:
            continue
        offset = float(f"{np.quantile(target.known[target.known > 0], 0.01):.0e}")
        if evidence.gains_from_log(train, name, offset, known):
            why = (
                "The target has a long tail, and in the training rows its logarithm is easier to "
                "learn. Predictions come back in its own units."
            )
            draft.add(why, "scale.log", columns=name, offset=offset)


def _encode_categories(draft: Draft, table: Table, **options: int) -> None:
    if draft.uses("encode.calendar") or inputs.inputs_of(table, "category"):
        inputs.encode_categories(draft, table.take(table.rows_in(TRAIN)), **options)
