"""`cbir ui`."""

import argparse
import time
from contextlib import closing
from typing import TYPE_CHECKING

from cbir.cli import common
from cbir.errors import CbirError

if TYPE_CHECKING:
    from cbir.server.workspace import Workspace

# After this long, the page opens on what there is, and indexing goes on behind it.
_PATIENCE_SECONDS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_collection(parser, json=False, default="the sample pictures")
    add = parser.add_argument
    add("--port", metavar="N", type=int, help="default: 8501, or the next free one")
    add(
        "--host",
        metavar="ADDRESS",
        default="127.0.0.1",
        help="listen here; anything but loopback shares the page with visitors",
    )
    add("--token", action="store_true", help="share on loopback too, as for a tunnel")
    add("--no-browser", action="store_true", help="print the address, and open no browser")


def run(args: argparse.Namespace) -> None:
    from cbir.server.guards import Access
    from cbir.server.workspace import Workspace
    from cbir.ui import launch

    if not args.host:
        raise CbirError("Give --host an address, such as 0.0.0.0 for all of this machine's.")
    access = Access.on(args.host, share=args.token)
    # Refuse a busy port at once, not after indexing.
    launch.free_port(access.host, args.port)
    with closing(Workspace(args.folder, args.index_dir, is_shared=access.is_shared)) as space:
        is_new = not space.first.count()
        space.update()
        if is_new:
            _follow(space)
        port = launch.free_port(access.host, args.port)
        launch.serve(space, access, port, open_browser=not args.no_browser)


def _follow(space: "Workspace") -> None:
    updater, deadline = space.updater(), time.monotonic() + _PATIENCE_SECONDS
    with common.progress_bars() as show:
        while (update := updater.wait(0.1)).is_running and time.monotonic() < deadline:
            show(update.stage, update.done, update.total)
    if update.error:
        raise CbirError(update.error)
    if update.report:
        common.note(common.summary(update.report))
        common.note_skipped(space.first.skipped())
    else:
        common.note("Indexing goes on in the background. The page shows how far it is.")
