"""The ``pyomo-drlr`` command: picks the subcommand, and turns every failure into a message and a status."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..support.errors import DRLRError, InputError
from ..support.version import VERSION
from ..support.wording import options_spelled_by
from .console import note, settle
from .flags import as_flag
from .stopping import clean_stop, is_interrupt

PROGRAM = "pyomo-drlr"
COMMANDS = {
    "solve": "fit a robust classifier to a table, and prove that it is optimal",
    "predict": "apply a saved model to new rows",
    "audit": "stress-test a saved model on new labelled rows",
    "benchmark": "time solvers against each other",
    "reproduce": "run the paper's experiments",
    "study": "measure the default fit's accuracy, the guarantee's coverage, or their cost",
}
FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED, TERMINATED = 1, 2, 130, 141, 143
TRACEBACK_VARIABLE = "PYOMO_DRLR_TRACEBACK"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=PROGRAM,
        description="Wasserstein distributionally robust logistic regression, with a proof for every answer.",
        epilog=f"Try: {PROGRAM} solve --data ionosphere.csv",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviated flag in someone's script would break as soon as a similar one is added.
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name in argv[:1]:
            module = importlib.import_module(f".{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _run(argv: Sequence[str]) -> None:
    try:
        args, unknown = _parser(argv).parse_known_args(argv or ["--help"])
        if unknown:  # argparse would point to the help of the program, which lists no flags
            raise InputError(f"unrecognized arguments: {' '.join(unknown)}. See {PROGRAM} {argv[0]} --help.")
        with warnings.catch_warnings(), options_spelled_by(as_flag):
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")
            args.run(args)
    finally:
        sys.stdout.flush()  # here a closed pipe or a full disk can still be reported


def _explain(error: BaseException) -> tuple[int, str]:
    if isinstance(error, DRLRError):
        return BAD_INPUT if isinstance(error, InputError) else FAILED, str(error)
    if isinstance(error, MemoryError):
        return FAILED, "Out of memory. Free some, or use fewer rows, columns or --jobs."
    if isinstance(error, OSError) and error.strerror:
        return BAD_INPUT, f"{error.filename or 'Input or output failed'}: {error.strerror}."
    return FAILED, f"Unexpected {type(error).__name__}: {error}\nSet {TRACEBACK_VARIABLE}=1 to see where."


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    # Skips the garbage collection at exit, which is slow once the numerical libraries are loaded.
    atexit.register(gc.freeze)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller; print would send the notes to standard output
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected results are data, so they are UTF-8. A terminal keeps its encoding, and gets escapes for
        # the characters that it lacks. Line buffering shows a solver's log as it is written.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", line_buffering=True)
    terminated: list[int] = []
    try:
        with clean_stop() as terminated:
            _run(sys.argv[1:] if argv is None else argv)
    except SystemExit as done:  # argparse's way out of --help and --version
        return int(done.code or 0)
    except BrokenPipeError:
        settle(sys.stdout)
        return PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        if is_interrupt(error):
            note("Interrupted.")
            return TERMINATED if terminated else INTERRUPTED
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        settle(sys.stdout)
        status, message = _explain(error)
        note(f"error: {message}")
        return status
    return 0
