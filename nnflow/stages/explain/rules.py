"""IF-THEN rules that give a model's answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from nnflow.contract import (
    Categories,
    Context,
    DataError,
    Evaluator,
    Schema,
    Score,
    Selector,
    SpecError,
    State,
    Table,
    figures,
    limits,
    predicted,
    predicted_targets,
    quoted,
)
from nnflow.numerics.rules import extract, pack
from nnflow.stages.explain.conditions import Condition, candidates, has_labels, labelled

_COLUMNS = ("target", "rule", "support", "agreement")


class Rules(Evaluator):
    """Describe the model above by a short list of IF-THEN rules, and say how well they agree.

    Conditions are on fuzzy labels and categories, and the first rule that holds gives the answer.
    A rule's support is the share of rows that it decides; its agreement is the share of those on
    which the model answers the same. `nnflow show SPEC ID --state` lists the rules.

        {use: explain.rules, max_rules: 10}
    """

    columns: Selector = Field(
        default=Selector(), description="What rules may mention; by default the model's inputs."
    )
    max_rules: int = Field(
        default=10,
        ge=2,
        le=1000,
        description="The most rules for a target, the final ELSE included.",
    )
    max_conditions: int = Field(default=3, ge=1, le=10, description="The most in one rule.")
    min_support: float = Field(
        default=0.01, ge=0, le=1, description="The least share of training rows for a rule."
    )

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ("model",)
    metrics: ClassVar[Mapping[str, Literal["high", "low"]]] = {"agreement": "high"}

    def plan(self, schema: Schema) -> Schema:
        if not (targets := predicted_targets(schema)):
            raise SpecError(
                "There are no predictions to explain.\nAdd {use: train.bpn} before this stage."
            )
        for target in targets:
            if schema[predicted(target)].kind == "vector":
                raise SpecError(f'A rule gives one answer, and "{target}" is a vector of them.')
        return super().plan(schema)

    def fit(self, train: Table, ctx: Context) -> State:
        train = train.take(~train.invented)
        columns = {name: labelled(train, name) for name in self._usable(train, ctx)}
        conditions = [
            c for name, rows in columns.items() for c in candidates(train.schema[name], rows)
        ]
        limits.CELLS.check(len(conditions) * len(train) // 32, "Searching", "Name fewer `columns`.")
        lists = []
        for target in sorted(predicted_targets(train.schema)):
            edges = _thirds(train, target)
            answers = _answers(train, target, edges)
            known = answers.codes >= 0
            if not (conditions and known.any()):
                raise DataError(f'No training row has both labels and a prediction of "{target}".')
            found = extract(
                np.array([pack(c.met(columns[c.column])[known]) for c in conditions]),
                answers.codes[known].astype(np.int64),
                self.max_rules,
                self.max_conditions,
                max(1, int(np.ceil(self.min_support * known.sum()))),
                lambda share: ctx.progress(share, 1),
            )
            rules: list[dict[str, Any]] = [
                {
                    "if": sorted(conditions[i] for i in r.conditions),
                    "then": answers.labels[r.answer],
                }
                for r in found
            ]
            listed = {"target": target, "edges": edges, "rules": rules}
            for rule, (support, agreement) in zip(rules, _shares(train, listed), strict=True):
                rule |= {"support": support, "agreement": agreement}
            lists.append(listed)
        return {"lists": lists}

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        scores = []
        for listed in state["lists"]:
            target = listed["target"]
            for split, rows in self.splits(table):
                shares = list(_shares(table.take(rows), listed))
                overall = sum(support * agreement for support, agreement in shares if support)
                scores.append(Score(target, split, "agreement", min(overall, 1.0)))
                for text, (support, agreement) in zip(_texts(listed), shares, strict=True):
                    scores.append(Score(target, split, "rule_support", support, text))
                    scores.append(Score(target, split, "rule_agreement", agreement, text))
            scores.append(Score(target, "train", "rules", len(listed["rules"])))
        return self.table(scores)

    def tabulate(self, state: State) -> Table:
        columns = map(pa.array, zip(*_rows(state), strict=True))
        return Table.of(dict(zip(_COLUMNS, columns, strict=True)), meta=_COLUMNS)

    def figures(self, state: State) -> Sequence[figures.Figure]:
        title = "Rules, of which the first that holds decides (on training rows)"
        return [figures.Listing(title, _COLUMNS[1:], [row[1:] for row in _rows(state)])]

    def _usable(self, train: Table, ctx: Context) -> list[str]:
        # Inputs that the model never saw explain nothing, but a user may name meta columns.
        used = set(ctx.model.stage.named() if ctx.model else self.columns)
        names = [n for n in sorted(self.columns) if n in used or train.schema[n].role != "input"]
        usable = [name for name in names if has_labels(train, name)]
        fix = "{use: encode.fuzzy} before the trainer"
        if not usable:
            raise DataError(
                f"Rules need fuzzy labels or categories, and no input has any.\nAdd {fix}."
            )
        if plain := sorted(set(names) - set(usable)):
            ctx.warn(f"The rules leave out {quoted(plain)}, which would need {fix}.")
        return usable


def _thirds(train: Table, target: str) -> list[float] | None:
    """Where predicted numbers turn from low to medium to high; None for classes."""
    if train.schema[predicted(target)].kind != "number":
        return None
    values = train.numbers(predicted(target))
    if len(np.unique(values[~np.isnan(values)])) <= 2:
        return None
    return [float(f"{edge:.6g}") for edge in np.nanquantile(values, [1 / 3, 2 / 3])]


def _answers(table: Table, target: str, edges: Sequence[float] | None) -> Categories:
    if edges is None:
        return table.categories(predicted(target))
    low, high = edges
    labels = [f"low (under {low:g})", f"medium ({low:g} to {high:g})", f"high ({high:g} or more)"]
    values = table.numbers(predicted(target))
    return Categories(np.where(np.isnan(values), -1, np.digitize(values, edges)), labels)


def _shares(table: Table, listed: State) -> Iterator[tuple[float, float]]:
    """Each rule's support and agreement on these rows."""
    answers = _answers(table, listed["target"], listed["edges"])
    left = answers.codes >= 0
    total = max(int(left.sum()), 1)
    for rule in listed["rules"]:
        taken = left.copy()
        for stored in rule["if"]:
            condition = Condition(*stored)
            taken &= condition.met(labelled(table, condition.column))
        left &= ~taken
        same = answers.codes_in([rule["then"]])[taken] == 0
        yield len(same) / total, float(same.mean()) if len(same) else np.nan


def _texts(listed: State) -> Iterator[str]:
    for rule in listed["rules"]:
        body = " AND ".join(str(Condition(*stored)) for stored in rule["if"])
        answer = f"{listed['target']} is {rule['then']}"
        yield f"IF {body} THEN {answer}" if body else f"ELSE {answer}"


def _rows(state: State) -> Iterator[tuple[str, str, float, float]]:
    for listed in state["lists"]:
        for text, rule in zip(_texts(listed), listed["rules"], strict=True):
            yield listed["target"], text, rule["support"], rule["agreement"]
