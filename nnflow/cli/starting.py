"""`init`."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nnflow
from nnflow.cli.terminal import tell


def init(
    data: Annotated[Path, Argument(metavar="DATA", help="A table, or a folder of images.")],
    target: Annotated[
        list[str] | None, Option(metavar="COL", help="What to predict. With none you get a map.")
    ] = None,
    time: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Forecast along this column. Repeat it for a date and an hour."),
    ] = None,
    series: Annotated[
        list[str] | None, Option(metavar="COL", help="What tells one series from another.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column not to learn from.")
    ] = None,
    sets: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="An option of the reader: encoding=cp1252."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="SPEC", help="By default stdout.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace SPEC if it exists.")] = False,
) -> None:
    """Profile data, and write a spec for it with the reason for each choice."""
    from nnflow.spec.overrides import parse_assignments

    changes = parse_assignments(sets or ())
    output = None if output == Path("-") else output
    try:
        text = nnflow.init(
            data,
            target=target or (),
            time=time or (),
            series=series or (),
            ignore=ignore or (),
            reader={key.removeprefix("read."): value for key, value in changes.items()},
            output=output,
            force=force,
        )
    except nnflow.DataError as error:
        if not re.search(r"`\w+[`:]", str(error)):
            raise
        hint = "To init, give a reader's option as --set KEY=VALUE, or leave a column out with "
        raise nnflow.DataError(f"{error}\n{hint}--ignore.") from error
    if output:
        tell(f"Wrote {output}. Next: nnflow run {shlex.quote(str(output))}")
    else:
        sys.stdout.buffer.write(text.encode())  # specs are UTF-8, whatever the terminal is
