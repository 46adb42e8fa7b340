"""The `odexp` command."""

import argparse
import io
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from odexp import __version__
from odexp.core.errors import OdexpError
from odexp.runs.stores.secrets import redact, redact_logging

COMMANDS = {
    "predict": "find the discs in photographs, with the shipped model or your own",
    "measure": "measure any predictions folder, with your corrections",
    "agreement": "set the measurements in a predictions folder against a grader's table",
    "export": "write a run's model to a file",
    "evaluate": "score any tool's predictions, as a run",
    "runs": "list the stored runs",
    "compare": "make a paper's table from any runs, with paired tests and example pictures",
    "report": "make the papers' tables and figures from the stored runs",
    "ui": "open the MLflow UI and Optuna's dashboard",
    "check": "look for faults in a dataset",
}
_DISK_FULL = ("No space left on device", "database or disk is full", "Disk quota exceeded")


def _parser(command: str) -> argparse.ArgumentParser:
    if command in COMMANDS:
        return argparse.ArgumentParser(prog=f"odexp {command}", description=COMMANDS[command].capitalize() + ".")
    parser = argparse.ArgumentParser(
        prog="odexp",
        usage="odexp [+experiment=NAME] [KEY=VALUE ...]\n       odexp COMMAND ...",
        description="Find and outline the optic disc in fundus photographs.\n\ncommands (each has --help):\n"
        + "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("--version", action="version", version=f"odexp {__version__}")
    return parser


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    command = words.pop(0) if words and words[0] in COMMANDS else "run"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows, redirected output can't hold every letter of a name.
            stream.reconfigure(errors="backslashreplace")
    redact_logging()
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        module, parser = import_module(f"odexp.cli.{command}"), _parser(command)
        module.add_arguments(parser)
        return module.run(parser.parse_intermixed_args(words))
    except KeyboardInterrupt as interrupt:
        print("\nInterrupted. What had finished is kept; the same command does the rest.", file=sys.stderr)
        return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    except BrokenPipeError:  # This happens in `odexp ... | head`.
        return 1
    except Exception as error:
        return _explain(error)


def _explain(error: Exception) -> int:
    """Print an error, never with a password, and choose the exit status."""
    details = redact(traceback.format_exc())
    if any(sign in details for sign in _DISK_FULL):
        message, status = "The disk is full. Free some space (mlruns/cache is safe to delete) and run this again.", 1
    elif isinstance(error, OdexpError):
        message, status = str(error), 2
    elif isinstance(error, OSError) or type(error).__module__.startswith(("mlflow.", "sqlalchemy.", "sqlite3")):
        message, status = f"{type(error).__name__}: {error}", 1
    else:
        message, status = details, 1
    print(f"odexp: {redact(message)}", file=sys.stderr)
    return status
