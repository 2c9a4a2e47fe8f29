"""What one trainer is given to learn from, and where each column of it came from."""

from functools import cached_property
from typing import NamedTuple

from nnflow.contract import TRAIN, VALIDATION, Column, Split, Table, Trainer, quoted
from nnflow.engine.advice.sample import COLUMNS, Sample, Tables
from nnflow.engine.facts import Facts
from nnflow.engine.step import Step
from nnflow.spec.loader import Spec


class Finding(NamedTuple):
    columns: list[str]
    evidence: str
    fix: str


class Origin(NamedTuple):
    """A column as it was read or derived, before it was filled, scaled or encoded."""

    step: Step
    name: str
    hops: list[Step]  # the steps that changed it since, earliest first


class Lesson:
    def __init__(self, spec: Spec, step: Step, tables: Tables) -> None:
        assert isinstance(step.stage, Trainer)
        self.spec, self.step, self.trainer = spec, step, step.stage
        self.sample = Sample(step, tables)
        self.chain = self.sample.chain
        self.given = self.sample.at(step.parents[0])
        self.training = self.given.rows_in(TRAIN)
        self.validating = self.given.rows_in(VALIDATION)
        self.train = self.given.take(self.training)
        self.targets = sorted(self.given.schema.names(role="target"))
        inputs = [name for name in self.trainer.columns if name in self.given]
        self.inputs = inputs[:COLUMNS] + inputs[COLUMNS:][-COLUMNS:]
        self.blamed: set[str] = set()
        """The columns that have had their advice, so that a point is made once."""

    def origin(self, name: str) -> Origin:
        """Of a column that the trainer is given."""
        step, hops = self.step.parents[0], list[Step]()
        while step.parents:
            stage, source = step.stage, step.written.get(name)
            if source is None or stage.row_use == "training":
                step = step.parents[0]
            elif source.copied and self.sample.shares_rows(step.parents[source.branch]):
                step, name = step.parents[source.branch], source.columns[0]
            elif stage.columnwise and source.columns and not stage.derives and not _ahead(step):
                hops.insert(0, step)
                step, name = step.parents[0], source.columns[0]
            else:
                break
        return Origin(step, name, hops)

    @cached_property
    def origins(self) -> dict[str, Origin]:
        return {name: self.origin(name) for name in [*self.inputs, *self.targets]}

    @cached_property
    def forms(self) -> dict[str, list[Column]]:
        """For each original input, the columns that the trainer gets of it."""
        forms: dict[str, list[Column]] = {}
        for name in self.inputs:
            forms.setdefault(self.origins[name].name, []).append(self.given.schema[name])
        return forms

    def origin_of(self, original: str) -> Origin:
        return self.origins[self.forms[original][0].name]

    @cached_property
    def facts(self) -> dict[str, Facts]:
        """The training rows of each original input that is a number or a category."""
        steps = {self.origin_of(name).step for name in self.forms}
        tables = {step: self.sample.at(step).take(self.training) for step in steps}
        facts = (Facts(tables[self.origin_of(name).step], name) for name in self.forms)
        return {f.name: f for f in facts if f.kind in ("number", "category")}

    def original(self, name: str) -> Facts:
        """The training rows of a target, before it was scaled or encoded."""
        origin = self.origins[name]
        return Facts(self.sample.at(origin.step).take(self.training), origin.name)

    @property
    def ordered(self) -> bool:
        """Whether the validation rows are later than the training rows."""
        split = self.sample.split
        if not isinstance(split.stage, Split):
            return self.sample.in_time or bool(split.schema.names(role="time"))
        apart = split.stage.keeps_time_apart(split.before)
        return self.sample.in_time if apart is None else apart

    def rows(self, count: int, split: str = "training") -> str:
        """`120 training rows`, and whether these are only a sample."""
        return f"{count:,} {'sampled ' * (self.sample.share < 1)}{split} rows"


def _ahead(step: Step) -> bool:
    return step.stage.row_use == "future"


def others(names: list[str]) -> str:
    """A sentence for the columns after the first, which have the same fault."""
    return f" The same holds for {quoted(names[1:])}." if names[1:] else ""


def figure(value: float) -> str:
    """Three significant digits, and no exponent for everyday sizes."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def span(table: Table, name: str) -> str:
    """`from 1 to 12`."""
    values = table.numbers(name, copy=False)
    values = values[values == values]
    return f"from {figure(values.min())} to {figure(values.max())}"
