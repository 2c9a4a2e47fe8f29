"""`show`, `predict` and `export`."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nnflow
from nnflow.cli.shared import Cache, Plugins, Sets, SpecPath, StageId, working
from nnflow.cli.terminal import say, tell

TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help=".csv, .parquet or .arrow; - is CSV on stdout."),
]


def show(
    spec: SpecPath,
    id: Annotated[str, Argument(metavar="ID", help="The stage.")],
    state: Annotated[bool, Option("--state", help="What it learned, not its table.")] = False,
    output: TableOutput = None,
    columns: Annotated[
        str | None, Option(metavar="A,B*", help="Only these columns of its table.")
    ] = None,
    rows: Annotated[int, Option(min=1, help="How many rows to show without -o.")] = 30,
    sets: Sets = None,
    cache: Cache = None,
) -> None:
    """Show a stage's table, or what it learned. It runs whatever that needs."""
    from nnflow.cli import tables
    from nnflow.engine.flat import shown
    from nnflow.engine.runs import run_until
    from nnflow.store.files import check_output

    tables.check_format(output)
    with working(sets, cache) as options:
        run = run_until(spec, id, **options)
        if state:
            count = len(table := run.state_table(id))
        else:
            count = int((~(raw := run.raw(id)).skipped).sum())
            table = shown(raw, columns.split(",") if columns else None, None if output else rows)
    if output:
        check_output(output, run.sources())
        tables.write(table, output)
    elif state and not table.num_rows:
        say(f'The stage "{id}" learns nothing.')
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000
        say(tables.preview(table.slice(0, rows), count, width))


def predict(
    source: Annotated[Path, Argument(metavar="SPEC_OR_MODEL", help="A spec, or a .nnflow file.")],
    data: Annotated[Path, Argument(metavar="DATA", help="The rows to predict for.")],
    stage: StageId = None,
    output: TableOutput = None,
    columns: Annotated[
        str | None, Option(metavar="ID,Y=Y_predicted", help="Pick columns, and rename them.")
    ] = None,
    last: Annotated[bool, Option("--last", help="Keep only each series' last row.")] = False,
    others: Annotated[
        list[str] | None,
        Option("--data", metavar="ID=FILE", help="The table of another reader, for a lookup."),
    ] = None,
    reading: Annotated[
        list[str] | None,
        Option("--read", metavar="KEY=VALUE", help="A reader option for DATA: encoding=cp1252."),
    ] = None,
    plugins: Plugins = None,
    sets: Sets = None,
    cache: Cache = None,
) -> None:
    """Predict for new data: one row for each of its rows, as CSV on stdout by default."""
    from nnflow.cli import tables
    from nnflow.store.files import check_output

    tables.check_format(output)
    files = {name: Path(file) for name, file in _pairs("--data", others)}
    inputs = [source, data, *files.values(), *(plugins or ())]
    with working(sets, cache) as options:
        if source.suffix.lower() == ".nnflow":
            if stage or sets:
                raise nnflow.SpecError(
                    "A model file is already trained: it takes no --stage or --set."
                )
            model = nnflow.load(source, plugins=plugins or ())
        else:
            from nnflow.engine.runs import run_until

            if plugins:
                raise nnflow.SpecError("--plugin is for model files. A spec lists its `plugins`.")
            run = run_until(source, stage, **options)
            model = run.model(stage)
            inputs += run.sources()
        check_output(output, inputs)
        if reading:
            model = model.reading(dict(_pairs("--read", reading)))
        with _pointing_to_read():
            table = model.predict(data, others=files, last=last)
    tables.write(tables.picked(table, columns) if columns else table, output)


def _pairs(flag: str, texts: list[str] | None) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise nnflow.SpecError(f"{flag} {text}\n  Write a name, `=` and a value.")
        yield name, value


@contextmanager
def _pointing_to_read() -> Iterator[None]:
    """A reader's advice is written for specs, where it would change the training file's reading."""
    try:
        yield
    except nnflow.DataError as error:
        if named := re.search(
            "`(decimal|thousands|date_format|encoding|sheet|missing)", str(error)
        ):
            error.args = (f"{error}\n  For this file alone, use --read {named[1]}=VALUE.",)
        raise


def export(
    spec: SpecPath,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=".nnflow or .onnx")],
    stage: StageId = None,
    sets: Sets = None,
    cache: Cache = None,
) -> None:
    """Write a model, with all its preparation, as one file."""
    from nnflow.engine.model import model_suffix
    from nnflow.engine.runs import run_until
    from nnflow.store.files import check_output

    model_suffix(output)
    with working(sets, cache) as options:
        run = run_until(spec, stage, **options)
        check_output(output, run.sources())
        run.model(stage).save(output)
    tell(f"Wrote {output}.")
