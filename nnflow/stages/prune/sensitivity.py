"""Drop the inputs that a trained model does not need."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import xxhash
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from nnflow.contract import (
    Context,
    DataError,
    Examples,
    Floats,
    Inputs,
    Learner,
    Schema,
    Selector,
    SpecError,
    Stage,
    State,
    Table,
    figures,
)
from nnflow.numerics.sensitivity import Probe, drop_count, drop_under, drop_within
from nnflow.stages.prune.probes import probe_of, unit_means

_ALLOWANCE = 0.01
_BARS = 40
_NO_LEARNER = (
    "There is no supervised trainer upstream whose error could be measured.\n"
    "Add {use: train.bpn} before this stage."
)


class Sensitivity(Stage):
    """Drop the inputs that the trainer above hardly needs, ready for another trainer.

    An input's sensitivity is the rise in mean squared error when it is held at its training mean,
    on the validation rows if there are any. With no option, inputs go while the error stays
    within 1%.

        {use: prune.sensitivity, keep: 8}
    """

    columns: Selector = Field(
        default=Selector(), description="The inputs to judge; by default all that the trainer used."
    )
    threshold: float | None = Field(
        default=None, allow_inf_nan=False, description="Drop inputs no more sensitive than this."
    )
    keep: PositiveInt | None = Field(default=None, description="Keep so many inputs.")
    drop: NonNegativeInt | None = Field(default=None, description="Drop so many inputs.")
    max_rows: PositiveInt = Field(
        default=10_000, description="With more rows than this, measure on a sample of them."
    )

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ("validation", "model")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.threshold, self.keep, self.drop)) > 1:
            raise ValueError("give only one of `threshold`, `keep` and `drop`")
        return self

    def plan(self, schema: Schema) -> Schema:
        if not (schema.names(role="prediction") and schema.names(role="target")):
            raise SpecError(_NO_LEARNER)
        return schema.may_drop(self.columns)

    def check_model(self, model: Stage | None) -> None:
        if not isinstance(model, Learner):
            raise SpecError(_NO_LEARNER)
        if not set(self.columns) & set(model.columns):
            raise SpecError("The trainer above used none of these `columns`.")

    def fit(self, train: Table, ctx: Context) -> State:
        self.check_model(learner := ctx.model and ctx.model.stage)
        assert ctx.model and isinstance(learner, Learner)
        names = sorted(set(self.columns) & set(learner.columns))
        if self.drop is not None and self.drop >= len(names):
            raise DataError(f"`drop: {self.drop}` would leave none of the {len(names)} inputs.")
        examples, split = self._examples(learner, ctx.model.state, train, ctx)
        inputs = Inputs.of(train, learner.columns)
        groups = _copies(train, names)
        spans = [[inputs.spans[name] for name in group] for group in groups]
        measured = 0

        def alive() -> None:
            nonlocal measured
            measured += 1
            ctx.progress(min(measured, 2 * len(groups)), 2 * len(groups))

        probe = probe_of(
            learner, ctx.model.state["model"], examples, unit_means(inputs), spans, alive
        )
        error = probe.error
        sensitivities = np.array([probe.rise(i) for i in range(len(groups))])
        dropped = set(self._dropped(probe, sensitivities, groups))
        ranked = [
            (i, name) for i in np.argsort(-sensitivities, kind="stable") for name in groups[i]
        ]
        return {
            "inputs": [name for _, name in ranked],
            "sensitivity": sensitivities[[i for i, _ in ranked]],
            "kept": np.array([name not in dropped for _, name in ranked]),
            "copy_of": [None if name == groups[i][0] else groups[i][0] for i, name in ranked],
            "error": error,
            "split": split,
        }

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        judged = zip(state["inputs"], state["kept"], strict=True)
        return table.without(name for name, kept in judged if not kept)

    def tabulate(self, state: State) -> Table:
        columns = {
            "input": pa.array(state["inputs"], pa.string()),
            "sensitivity": state["sensitivity"],
            "kept": state["kept"],
        }
        if any(state["copy_of"]):
            columns["copy_of"] = pa.array(state["copy_of"], pa.string())
        return Table.of(columns, meta=columns)

    def figures(self, state: State) -> Sequence[figures.Figure]:
        judged = list(zip(state["inputs"], state["kept"], strict=True))
        labels = [name if kept else f"{name} (dropped)" for name, kept in judged[:_BARS]]
        which = (
            f"the first {_BARS} of {len(judged):,} inputs" if len(judged) > _BARS else "each input"
        )
        unit = f"rise in mean squared error on {state['split']} rows, from {state['error']:.3g}"
        return [figures.Bars(f"Sensitivity to {which}", labels, state["sensitivity"][:_BARS], unit)]

    def _examples(
        self, learner: Learner, state: State, train: Table, ctx: Context
    ) -> tuple[Examples, str]:
        """The rows to measure on, and the name of their split."""
        blocks = learner.blocks(state)
        if gone := [n for n in (*learner.columns, *(b.name for b in blocks)) if n not in train]:
            raise SpecError(
                f'The trainer used "{gone[0]}", which has been dropped since.\n'
                "Put this stage right after a trainer."
            )
        for split, table in ("validation", ctx.validation), ("training", train):
            if table and len(table) > self.max_rows:
                rows = np.arange(len(table) - self.max_rows, len(table))
                if learner.row_use == "each":
                    rows = np.sort(ctx.rng.choice(len(table), self.max_rows, replace=False))
                table = table.take(rows)
            if table and not np.isnan((examples := learner.examples(table, blocks)).targets).all():
                return examples, split
        raise DataError("None of the sampled rows has a target.\nRaise `max_rows`.")

    def _dropped(self, probe: Probe, sensitivities: Floats, groups: list[list[str]]) -> list[str]:
        """Spare copies go first, since nothing is lost with them."""
        spare = [name for group in groups for name in group[1:]]
        count = self.drop if self.keep is None else max(len(groups) + len(spare) - self.keep, 0)
        if count is not None:
            spare = spare[:count]
            gone = drop_count(probe, sensitivities, count - len(spare))
        elif self.threshold is not None:
            gone = drop_under(probe, sensitivities, self.threshold)
        else:
            gone = drop_within(probe, sensitivities, _ALLOWANCE)
        return spare + [groups[i][0] for i in gone]


def _copies(train: Table, names: list[str]) -> list[list[str]]:
    """The names, grouped where the training rows have the same values."""
    groups: dict[bytes, list[str]] = {}
    for name in names:
        onehot = train.onehot(name)
        values = train.numbers(name, copy=False) if onehot is None else onehot.codes
        groups.setdefault(xxhash.xxh3_128_digest(values.tobytes()), []).append(name)
    return list(groups.values())
