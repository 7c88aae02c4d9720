"""Serve the page and the HTTP API on one port, behind the guards."""

import errno
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from streamlit import config

from cbir.errors import CbirError
from cbir.limits import MAX_UPLOAD_BYTES
from cbir.server import api, workspace
from cbir.server.guards import Access, Guards
from cbir.server.workspace import Workspace
from cbir.ui import theme

PAGE = Path(__file__).with_name("page.py")
USUAL_PORT = 8501
_PORTS_TRIED = 100

# These win over the environment. For `streamlit run app.py`, .streamlit/config.toml repeats them.
SETTINGS: dict[str, Any] = {
    "browser.gatherUsageStats": False,
    "client.allowedOrigins": [],
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    # The welcome would look up the machine's public address.
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "server.address": "127.0.0.1",
    # The guards check the Host of every request.
    "server.allowedHosts": [],
    "server.baseUrlPath": "",
    "server.corsAllowedOrigins": [],
    "server.customComponentBaseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_UPLOAD_BYTES // 10**6,
    "server.scriptHealthCheckEnabled": False,
    "server.showEmailPrompt": False,
    "server.sslCertFile": "",
    "server.sslKeyFile": "",
}


def free_port(host: str, wanted: int | None) -> int:
    """By default the usual port or the next free one, so that bookmarks outlive a restart."""
    if not 0 <= (wanted or 0) < 2**16:
        raise CbirError("A port is a number up to 65535.")
    for port in range(USUAL_PORT, USUAL_PORT + _PORTS_TRIED) if wanted is None else [wanted]:
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                # As the server will. On Windows, this option would allow a port that is in use.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
                probe.bind((host, port))
                return probe.getsockname()[1]
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) not in (errno.EADDRINUSE, errno.EACCES):
                raise CbirError(
                    f"Cannot listen on {host}. Give --host an address of this machine."
                ) from error
    raise CbirError(f"Port {port} is in use or reserved. Choose another with --port.")


def serve(space: Workspace, access: Access, port: int, *, open_browser: bool) -> None:
    """Run until Ctrl-C."""

    def announce() -> None:
        _announce(access, port)
        if open_browser:
            # A browser in the terminal would not return.
            link = access.link(port, for_browser=True)
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    # Whatever config.toml lies about is for another app, and can even name a theme to download.
    config.get_config_files = lambda file_name: []
    app = st.App(PAGE, **_parts(space, access, announce))
    # The server shuts down on Ctrl-C, and then raises it again.
    with suppress(KeyboardInterrupt):
        app.run(
            config=theme.CONFIG | SETTINGS | {"server.address": access.host, "server.port": port}
        )


def for_streamlit_run() -> dict[str, Any]:
    """The arguments of `st.App` when Streamlit has bound the port already."""
    try:
        access = Access.on(config.get_option("server.address") or "0.0.0.0")
        space = Workspace(*sys.argv[1:2], is_shared=access.is_shared)
    except CbirError as error:
        sys.exit(f"cbir: {error}")
    port = config.get_option("server.port")
    for name, value in (theme.CONFIG | SETTINGS | {"server.address": access.host}).items():
        config.set_option(name, value)
    space.update()
    return _parts(space, access, lambda: _announce(access, port))


def _parts(space: Workspace, access: Access, announce: Callable[[], None]) -> dict[str, Any]:
    workspace.install(space)
    application = api.create(space, Path(__file__).with_name("static") / "js")

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        space.warm_up()
        announce()
        yield
        space.close()

    return {
        "routes": [Route(f"{prefix}/{{rest:path}}", application) for prefix in ("/api", "/ui")],
        "middleware": [Middleware(Guards, access)],
        "lifespan": lifespan,
    }


def _announce(access: Access, port: int) -> None:
    print(access.link(port), flush=True)
    rights = "see the pictures" if access.is_shared else "act as you, so keep it to yourself"
    message = f"cbir is running at that address. Whoever has the link can {rights}."
    print(f"{message} Stop it with Ctrl-C.", file=sys.stderr)
