"""The `cbir` command. Each verb is a module with `configure(parser)` and `run(args)`."""

import argparse
import errno
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import cbir
from cbir.errors import CbirError
from cbir.text import printable

# Only the chosen verb's module is imported, so that help comes at once.
COMMANDS = {
    "ui": ("ui", "open the search page in a browser"),
    "index": ("index", "index a folder, or bring its index up to date"),
    "search": ("search", "find pictures by example, by words and by marks"),
    "saved": ("saved", "list, rename, delete, export or import saved searches"),
    "export": ("export", "write a search's pictures, or the features, elsewhere"),
    "duplicates": ("duplicates", "list the pictures that are the same, or similar"),
    "tag": ("tag", "label every picture, from class folders or saved searches"),
    "tune": ("tune", "fit the kernel and the mix to a labelled folder"),
    "eval": ("evaluate", "measure feedback precision on a labelled folder"),
    "status": ("status", "show what a folder's index holds"),
    "list": ("known", "list the indexed folders"),
    "forget": ("forget", "delete a folder's index; the pictures stay"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(f"cbir {cbir.__version__}")
        parser.exit()


def parser_for(command: str) -> argparse.ArgumentParser:
    name, summary = COMMANDS[command]
    module = importlib.import_module(f"cbir.cli.{name}")
    parser = _Parser(
        prog=f"cbir {command}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.configure(parser)
    parser.set_defaults(run=module.run)
    return parser


def _top_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cbir",
        description="Image search that learns what you mean.",
        epilog="Start with `cbir ui FOLDER`. Every command has its own --help.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command, (_, summary) in COMMANDS.items():
        commands.add_parser(command, help=summary)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] not in COMMANDS:
        top = _top_parser()
        top.parse_args(arguments)
        top.print_help()
        return 2
    # POT imports each of these that is installed, which takes seconds. A library must leave
    # that to its caller, who may want them.
    for framework in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW"):
        os.environ.setdefault(f"POT_BACKEND_DISABLE_{framework}", "1")
    try:
        args = parser_for(arguments[0]).parse_intermixed_args(arguments[1:])
        args.run(args)
        sys.stdout.flush()
    except CbirError as error:
        print(f"cbir: {printable(error.worded('command'))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cbir: stopped. Finished work is kept.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has had enough, as `head` does.
        _drop_output()
        return 141
    except (MemoryError, OSError) as error:
        _drop_output()
        print(f"cbir: {printable(_cause(error))}. Finished work is kept.", file=sys.stderr)
        return 1
    return 0


def _cause(error: MemoryError | OSError) -> str:
    if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
        return "there is not enough memory. Close other programs, or raise the limit"
    if error.errno in (errno.ENOSPC, errno.EFBIG) and not error.filename:
        return f"cannot write the output ({error.strerror})"
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def _drop_output() -> None:
    """Python's last flush would fail again, and say so."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
