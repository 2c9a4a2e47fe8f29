"""Stages that make predictions."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import Field

from nnflow.contract.context import Context, State
from nnflow.contract.errors import DataError, SpecError, counted, quoted
from nnflow.contract.examples import Block, Examples, Inputs, output_spans
from nnflow.contract.onnx import Builder, TracedInputs
from nnflow.contract.predictions import predicted, probability
from nnflow.contract.schema import Column, Schema, Source
from nnflow.contract.selector import Selector
from nnflow.contract.stage import Need, Stage
from nnflow.contract.table import TEST, Table
from nnflow.contract.values import Floats, Mask, Values


class Trainer(Stage):
    """Any stage that writes `prediction` columns. It replaces earlier predictions.

    It predicts targets as it finds them, and the engine takes them back to original units.
    """

    columns: Selector = Field(default=Selector(), description="The inputs; by default all.")

    def prediction_columns(self, schema: Schema) -> Iterable[Column]:
        """What it writes: by default `T_predicted` for each target, and a category's odds."""
        for name in schema.names(role="target"):
            yield Column(predicted(name), schema[name].kind, "prediction")
            if schema[name].kind == "category":
                yield Column(probability(name), "vector", "prediction")

    def plan(self, schema: Schema) -> Schema:
        self._check_columns(schema)
        kept = schema.without(schema.names(role="prediction"))
        made = list(self.prediction_columns(schema))
        if clashes := [column.name for column in made if column.name in kept]:
            raise SpecError(
                f"The data already has {quoted(clashes)}, which this stage writes.\n"
                "Rename or drop that with select.columns."
            )
        source = Source(tuple(self.columns))
        return kept.with_columns((column, source) for column in made)

    def capacity(self, inputs: int, outputs: int) -> int | None:
        """For advice: the weights to be set for so many units, if too many of them do harm."""
        return None

    def remedies(self, code: str) -> Iterable[Mapping[str, Any]]:
        """For advice: changes to its own options that answer a code, the best first."""
        return ()

    def _check_columns(self, schema: Schema) -> None:
        if not self.columns:
            raise SpecError("There is no input column to learn from.")
        for kind, fix in (("category", "encode.onehot"), ("time", "encode.calendar")):
            if raw := [name for name in self.columns if schema[name].kind == kind]:
                subject = f"Column {quoted(raw)} is a {kind}"
                if len(raw) > 1:
                    subject = f"Each of the columns {quoted(raw)} is a {kind}"
                raise SpecError(
                    f"{subject}, and a network needs numbers.\n"
                    f"Add {{use: {fix}}} before this stage, or `ignore` it in the reader."
                )
        for name in self.columns:
            if schema[name].role in ("target", "prediction"):
                raise SpecError(f'"{name}" is a {schema[name].role}, so it cannot be an input.')
        for name in schema.names(role="target"):
            if schema[name].kind in ("time", "image"):
                raise SpecError(f'The target "{name}" is of kind {schema[name].kind}.')

    def require_complete(self, table: Table, rows: Mask) -> None:
        """Refuse the first input that is infinite or missing in any of `rows`."""
        if not rows.any():
            return
        bad = table.take(rows)
        for name in self.columns:
            if gaps := int(bad.missing(name).sum()):
                raise DataError(
                    f'Column "{name}" is missing in {counted(gaps, "row")}, and a network needs '
                    "every input.\nAdd {use: impute.mean} or {use: impute.drop} before this stage."
                )
            if bad.onehot(name) is None and np.isinf(bad.numbers(name).astype(np.float32)).any():
                raise DataError(
                    f'Column "{name}" has a value that is infinite, or too large to train on.\n'
                    "Add {use: scale.clip} before this stage."
                )

    def unusable(self, table: Table, inputs: Inputs, ctx: Context) -> Mask:
        """The rows that get no prediction. Only new data may have gaps that no stage filled."""
        incomplete, skipped = inputs.incomplete(), table.skipped
        if not ctx.predicting:
            self.require_complete(table, incomplete & ~skipped)
        return incomplete | skipped


class Learner(Trainer):
    """A supervised trainer on matrices: write `learn` and `outputs`.

    The state is `{"blocks": ..., "model": ...}`, the latter as `learn` returned it.
    """

    needs: ClassVar[tuple[Need, ...]] = ("validation",)
    partial_targets: ClassVar[bool] = False
    """Whether it can learn from a row in which only some of several targets are known."""

    @abstractmethod
    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State: ...

    @abstractmethod
    def outputs(self, inputs: Inputs, model: State) -> Floats:
        """A new (rows, outputs) array, laid out as `Examples.targets` and in the same units."""

    def onnx_outputs(self, inputs: TracedInputs, model: State) -> Floats:
        """`outputs`, as a part of an ONNX graph. Write it if that cannot be traced."""
        return self.outputs(cast(Inputs, inputs), model)

    def decode(self, outputs: Floats, blocks: Sequence[Block]) -> dict[str, Values]:
        columns: dict[str, Values] = {}
        for block, span in zip(blocks, output_spans(blocks), strict=True):
            columns |= block.decode(outputs[:, span])
        return columns

    def saturating(self, train: Examples) -> Iterable[str]:
        """For advice: the targets that logistic outputs would learn by squared error."""
        return ()

    @staticmethod
    def blocks(state: State) -> list[Block]:
        return [Block(*block) for block in state["blocks"]]

    def examples(self, table: Table, blocks: Sequence[Block]) -> Examples:
        """The rows of `table` that have a target, checked."""
        examples = Examples.of(table, self.columns, blocks)
        self.require_complete(table, examples.inputs.incomplete())
        for block, span in zip(blocks, examples.spans, strict=True):
            if np.isinf(examples.targets[:, span]).any():
                raise DataError(f'The target "{block.name}" has an infinite value.')
        return examples.labelled(partly=self.partial_targets)

    def plan(self, schema: Schema) -> Schema:
        if not schema.names(role="target"):
            raise SpecError("There is no target to learn.\nName one in the reader: `target: NAME`.")
        return super().plan(schema)

    def fit(self, train: Table, ctx: Context) -> State:
        blocks = [Block.of(train, name) for name in sorted(train.schema.names(role="target"))]
        for block in blocks:
            if train.missing(block.name).all():
                raise DataError(f'No training row has a value for the target "{block.name}".')
        examples = self.examples(train, blocks)
        if not len(examples):
            raise DataError("No training row has a value for every target.")
        validation = self.examples(ctx.validation, blocks) if ctx.validation else None
        return {"blocks": blocks, "model": self.learn(examples, validation or None, ctx)}

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        if not ctx.fold:
            return table.with_columns(self._predictions(table, state, ctx))
        held_out = (table.split == TEST).nonzero()[0]
        places = np.full(len(table), -1)
        places[held_out] = np.arange(len(held_out))
        made = Table.of(self._predictions(table.take(held_out), state, ctx))
        return table.beside(made.take(places))

    def _predictions(self, table: Table, state: State, ctx: Context) -> dict[str, Values]:
        inputs = Inputs.of(table, self.columns)
        unusable = self.unusable(table, inputs, ctx).nonzero()[0]
        if gaps := len(unusable):
            inputs.dense[unusable], inputs.codes[unusable] = 0, -1
        outputs = self.outputs(inputs, state["model"])
        blocks = self.blocks(state)
        if outputs.shape != (len(table), sum(len(block.labels) for block in blocks)):
            raise DataError("The model's outputs do not fit its targets.")
        if gaps:
            outputs[unusable] = np.nan
        return self.decode(outputs, blocks)

    def onnx(self, builder: Builder, state: State) -> Table:
        inputs = TracedInputs(builder, self.columns)
        hook = Learner if self.traces("outputs", "onnx_outputs") else type(self)
        outputs = hook.onnx_outputs(self, inputs, state["model"])
        unusable = inputs.incomplete() | builder.skipped | ~np.isfinite(outputs).all(axis=1)
        outputs = np.where(unusable[:, None], np.nan, outputs)
        return builder.with_columns(self.decode(outputs, self.blocks(state)))
