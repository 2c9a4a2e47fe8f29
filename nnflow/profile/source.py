"""The user's data, read by the very reader that the spec will name."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nnflow.contract import Categories, Context, NnflowError, Selector, Stage, Table, matching
from nnflow.engine.facts import SAMPLE, sample
from nnflow.profile.draft import Draft, one_or_all, shortened
from nnflow.spec.document import Item
from nnflow.spec.loader import load_spec
from nnflow.spec.writer import way
from nnflow.stages.read.base import TableReader
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.folders import is_image
from nnflow.stages.read.sources import format_of


@dataclass
class Source:
    use: str
    options: dict[str, Any]  # of the reader, with `path` as the user gave it
    folder: Path  # of the spec
    table: Table
    unique: Sequence[str] = ()  # text that differs in every row, and so was read as meta

    @classmethod
    def read(cls, use: str, options: Mapping[str, Any], folder: Path) -> "Source":
        reader, ctx = stage_of(use, options), Context(use)
        assert isinstance(reader, TableReader)
        unique: list[str] = []
        if use == "read.images":
            table = reader.read(ctx)
        else:
            cells, sizes = reader.load()
            if len(cells) > SAMPLE and not reader.inputs and not reader.ignore.kind:
                unique = _unique_text(reader, cells)
                ignore = Selector((*reader.ignore, *unique))
                reader = reader.model_copy(update={"ignore": ignore})
            table = reader.tabulate_cells(cells, sizes, ctx)
        plain = {key: Item.of(value, "").plain() for key, value in options.items()}
        return cls(use, plain, folder, table, unique)

    @cached_property
    def stated(self) -> set[str]:
        """The columns whose type the user has settled."""
        patterns = tuple(map(str, self.options.get("types", ())))
        return set(Selector(patterns).resolve(self.table.schema, strict=False))

    def write(
        self,
        draft: Draft,
        why: Sequence[str],
        ignore: Sequence[str] = (),
        categories: Sequence[str] = (),
        **more: Any,
    ) -> None:
        """Add the reader, with the user's options and those that were found."""
        options, names = self.options | more, self.table.schema.columns
        options["path"] = _ways(options["path"], self.folder)
        given = options.pop("ignore", [])
        ignored = [*(given if isinstance(given, list) else [given]), *shortened(ignore, names)]
        types = dict.fromkeys(shortened(categories, names), "category") | options.pop("types", {})
        draft.add(why, self.use, **options, ignore=ignored or None, types=types or None)


def reader_for(data: Path) -> str:
    first = next(iter(matching(data)), data)
    return "read.images" if first.is_dir() or is_image(first) else f"read.{format_of(first)}"


def stage_of(use: str, options: Mapping[str, Any]) -> Stage:
    """A stage as a spec would make it, with the same errors."""
    spec = load_spec({"stages": [{"use": use, **options}]})
    spec.problems.raise_any()
    assert spec.stages[0].stage is not None
    return spec.stages[0].stage


def split_as_run(table: Table, draft: Draft, why: str, use: str, **options: Any) -> Table:
    """Add a split to the draft, and mark the rows just as a run of it will."""
    draft.add(why, use, **options)
    stage = stage_of(use, {key: value for key, value in options.items() if value is not None})
    return stage.bound(table.schema).apply(table, {}, Context(use))


def roles(**names: Sequence[str]) -> dict[str, Any]:
    return {role: one_or_all(own) for role, own in names.items() if own}


def _unique_text(reader: TableReader, cells: Cells) -> list[str]:
    """Found in a sample, as tidying millions of labels would take most of the time."""
    rows = sample(len(cells), SAMPLE // 10)
    few = replace(cells, columns={name: own.take(rows) for name, own in cells.columns.items()})
    with suppress(NnflowError):  # the whole file will say what is wrong, and where
        table = reader.tabulate_cells(few, [], Context())
        return [
            name
            for name in table.schema.names(role="input", kind="category")
            if isinstance(found := table.cells(name), Categories)
            and len(found.labels) > 0.99 * len(rows)
            and name not in reader.types
        ]
    return []


def _ways(path: Any, folder: Path) -> Any:
    if isinstance(path, dict):
        return {split: _ways(own, folder) for split, own in path.items()}
    if isinstance(path, list):
        return [_ways(own, folder) for own in path]
    return way(Path(str(path)), folder)
