"""The commands, and how their failures and notices reach the user."""

import io
import logging
import os
import sys
import traceback
import warnings
from typing import Annotated

from typer import Exit, Option, Typer

import nnflow
from nnflow.cli import drawing, past, reference, reporting, results, running, starting, upkeep
from nnflow.cli.terminal import say, tell

# Plain help and errors: Rich would read a user's brackets as markup, and is slow to import.
app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    starting.init,
    running.run,
    running.check,
    results.show,
    results.predict,
    results.export,
    running.sweep,
    reporting.report,
    drawing.graph,
    past.runs,
    past.diff,
    reference.stages,
    reference.schema,
):
    app.command()(command)

cache = Typer(no_args_is_help=True, help="Measure, check or shrink the cache.")
for task in (upkeep.info, upkeep.verify, upkeep.prune):
    cache.command()(task)
app.add_typer(cache, name="cache")


def _version(wanted: bool) -> None:
    if wanted:
        say(f"nnflow {nnflow.__version__}")
        raise Exit


@app.callback()
def _main(
    debug: Annotated[bool, Option("--debug", help="Show tracebacks; with any command.")] = False,
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Cached, leak-free pipelines that prepare data and train small neural networks."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def invoke(arguments: list[str]) -> int:
    """Run a command, and give its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    debug = "--debug" in arguments
    log, notices = logging.getLogger("nnflow"), _Notices()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            if not debug:  # NumPy's, about empty means and the like, which stages deal with
                warnings.simplefilter("ignore", RuntimeWarning)
            words = [word for word in arguments if word != "--debug"]
            app(words, prog_name="nnflow", obj=arguments)
    except SystemExit as leaving:
        return _finished(leaving.code)
    except Exception as error:
        if debug:
            tell(traceback.format_exc())
        if isinstance(error, nnflow.NnflowError):
            tell(str(error))
            return error.exit_status
        tell(f"{type(error).__name__}: {error}\nRun it with --debug to see where this happened.")
        return 1
    finally:
        log.removeHandler(notices)
    return 0


def _finished(status: object) -> int:
    if status == 130:
        tell("Interrupted. Finished stages stay cached.")
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status if isinstance(status, int) else 0
