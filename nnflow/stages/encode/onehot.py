"""One unit for each category."""

from collections.abc import Mapping
from typing import ClassVar

from nnflow.contract import Context, OneHot, State, Table, Values, limits
from nnflow.stages.encode.classes import ClassEncoder, decoded


class OneHotCode(ClassEncoder):
    """Give each category a unit of its own; numbers too, when `columns` names them.

    A missing input is a category if training had any. A predicted target is the strongest unit.

        {use: encode.onehot, columns: [digit], low: 0.1, high: 0.9}
    """

    code: ClassVar[str] = "onehot"
    unseen: ClassVar[str] = "no unit is on there"

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        learned = super().fit_column(train, name, ctx)
        advice = "Set `min_count`, or use encode.binary."
        limits.WIDTH.check(len(learned["labels"]), "Its code", advice)
        return learned

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        codes = self.classes(table, name, learned, ctx)
        return OneHot(codes, learned["labels"], self.low, self.high)

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        # Not clipped yet: the strongest unit wins even if all are under `low`.
        odds = (predictions.numbers(name, copy=False) - self.low) / (self.high - self.low)
        # A later stage, such as augment.null, may have added a class.
        return decoded(name, odds, predictions.schema[name].labels, learned["numeric"])
