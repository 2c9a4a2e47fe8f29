"""Drives a column stage on a column `x`, without the engine."""

import numpy as np

from nnflow.contract import Categories, Context, Selector, Table, Vector


def table_of(x, role="input", **others):
    def column(values):
        if isinstance(values, list):
            text = any(isinstance(value, str) for value in values)
            return Categories.of(values) if text else np.array(values, float)
        return values

    columns = {name: column(values) for name, values in {"x": x, **others}.items()}
    return Table.of(columns, **{role: "x"})


class Fit:
    def __init__(self, stage, x, role="input", **others):
        self.role, self.ctx, self.train = role, Context(), table_of(x, role, **others)
        self.stage = stage.model_copy(update={"columns": Selector(("x",))}).bound(self.train.schema)
        self.planned = self.stage.plan(self.train.schema)
        self.state = self.stage.fit(self.train, self.ctx)

    def table(self, x=None, **others):
        table = self.train if x is None else table_of(x, self.role, **others)
        return self.stage.apply(table, self.state, self.ctx)

    def __call__(self, x=None, **others):
        return plain(self.table(x, **others))

    @property
    def labels(self):
        return list(self.table().schema["x"].labels)

    def inverted(self, outputs=None):
        """The predictions that `outputs` stand for; by default, the training rows' own codes."""
        outputs = self() if outputs is None else np.array(outputs, float)
        if self.labels:
            outputs = Vector(outputs, self.labels)
        before = self.train.take(np.arange(len(outputs)) % len(self.train))
        return self.stage.invert(Table.of({"x": outputs}), before, self.state)

    def decode(self, outputs=None):
        return plain(self.inverted(outputs))


def plain(table, name="x"):
    if table.schema[name].kind == "category":
        return table.categories(name).texts().tolist()
    return table.numbers(name)
