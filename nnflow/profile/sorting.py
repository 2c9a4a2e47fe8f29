"""Which columns are inputs, and which numbers are really categories."""

from dataclasses import dataclass, field

from nnflow.contract import DataError, SpecError, Table, counted, predicted, probability
from nnflow.engine.facts import FEWEST, Facts, Reason
from nnflow.profile.draft import LONG, Draft, one_or_all, shortened, some
from nnflow.profile.source import Source

_ASIDE: dict[Reason, str] = {
    "identifier": "Different in most rows, so good only for memorising them",
    "group": "Names who or what a row is about, which says nothing about new ones",
    "text": "Free text",
    "constant": "Never varies",
}


@dataclass
class Sorting:
    """What the reader is to be told, with the table as it will then read it."""

    source: Source
    table: Table
    why: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: Source, *, forecast: bool = False) -> "Sorting":
        sorting = cls(source, source.table)
        sorting._settle_targets(forecast)
        if forecast:
            sorting._leave_time_to_its_column()
        sorting._settle_inputs()
        return sorting

    def open_inputs(self, table: Table) -> list[Facts]:
        """The inputs that the user has neither listed nor given a type."""
        names = [] if "inputs" in self.source.options else table.schema.names(role="input")
        return [Facts(table, name) for name in names if name not in self.source.stated]

    def set_aside(self, names: list[str], why: str) -> None:
        if names:
            self.why.append(f"{why}: {some(names)}. Ignored.")
            self.ignored += names
            self.table = self.table.with_role(names, "meta")

    def as_categories(self, names: list[str], why: str) -> None:
        if names and self._brief(names):
            self.why.append(why.format(some(names)))
            self.categories += names
            self.table = self.table.with_columns({n: self.table.categories(n) for n in names})

    def write(self, draft: Draft, **options: object) -> None:
        self.source.write(draft, self.why, self.ignored, self.categories, **options)

    def _brief(self, names: list[str]) -> bool:
        return len(shortened(names, self.table.schema.columns)) <= LONG

    def _settle_targets(self, forecast: bool) -> None:
        targets = [Facts(self.table, name) for name in self.table.schema.names(role="target")]
        for target in targets:
            _check_target(target)
        open_ = [target for target in targets if target.name not in self.source.stated]
        self.as_categories(
            [target.name for target in open_ if target.holds_classes(plainly=forecast)],
            "A few whole numbers in the target, so classes: {}. For a quantity, write `number`.",
        )

    def _leave_time_to_its_column(self) -> None:
        schema = self.table.schema
        self.set_aside(schema.names(role="input", kind="time"), "Further dates only ever grow")
        if schema.names(role="time", kind="time"):
            parts = [c.name for c in self.open_inputs(self.table) if c.is_calendar_part()]
            self.set_aside(parts, "The time tells these already")

    def _settle_inputs(self) -> None:
        reasons: dict[Reason | None, list[str]] = {"identifier": list(self.source.unique)}
        codes = []
        for column in self.open_inputs(self.table):
            reasons.setdefault(reason := column.why_aside(), []).append(column.name)
            if reason is None and column.is_named_as_code():
                codes.append(column.name)
        if not self._brief(reasons.get("constant", [])):
            del reasons["constant"]  # they do no harm
        for reason, why in _ASIDE.items():
            self.set_aside(reasons.get(reason, []), why)
        self.groups = reasons.get("group", [])
        self.as_categories(codes, "Codes and not amounts, as 12 is not twice 6: {}.")


def make_way(draft: Draft, table: Table, targets: list[str]) -> Table:
    """Drop columns under the names that forecast targets and predictions will get."""
    made = [name for target in targets for name in (target, predicted(target), probability(target))]
    if old := [name for name in made if name in table and table.schema[name].role != "target"]:
        why = "The stages below write these names anew, and the old values would be a leak."
        draft.add(why, "select.columns", drop=one_or_all(old))
    return table.without(old)


def require_lessons(train: Table) -> None:
    for name in train.schema.names(role="target"):
        target = Facts(train, name)
        if target.kind != "vector" and (len(target.known) < FEWEST * 0.7 or target.is_constant()):
            raise DataError(
                f'The target "{name}" has {counted(len(target.counts), "value")} in '
                f"{counted(len(target.known), 'training row')}, which is too little to learn from."
            )


def _check_target(target: Facts) -> None:
    subject = f'The target "{target.name}"'
    if target.kind in ("time", "image"):
        raise SpecError(f"{subject} is of kind {target.kind}.\nChoose a number or a category.")
    if target.kind == "vector":
        return
    if target.is_constant():
        raise DataError(f"{subject} has {'one' if len(target.known) else 'no'} value to learn.")
    if target.kind == "category" and len(target.counts) > max(20, len(target.known) / 2):
        raise DataError(
            f"{subject} has {len(target.counts):,} labels in {len(target.known):,} rows, so most "
            "classes have no second example.\nChoose another target."
        )
