"""Start the real server for a test, on a free loopback port and with a scratch CBIR_HOME."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx

PATIENCE = 180


@dataclass
class Server:
    process: subprocess.Popen
    # As printed: with the token.
    link: str
    log_file: Path

    @property
    def url(self):
        return f"http://{urlsplit(self.link).netloc}"

    @property
    def port(self):
        return urlsplit(self.link).port

    @property
    def token(self):
        return parse_qs(urlsplit(self.link).query).get("token", [None])[0]

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def client(self, *, with_token=True):
        headers = {"authorization": f"Bearer {self.token}"} if with_token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    def stop(self):
        """Press Ctrl-C, and return the exit code."""
        self.process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
        return self.process.wait(PATIENCE)


def finished_update(client, collection=None):
    """Wait until no update runs, and return the last one."""
    deadline = time.monotonic() + PATIENCE
    params = {"collection": collection} if collection else {}
    while time.monotonic() < deadline:
        update = client.get("/api/update", params=params).raise_for_status().json()
        if update["phase"] not in ("running", "stopping"):
            return update
        time.sleep(0.05)
    raise TimeoutError(update)


@contextmanager
def serving(folder=None, *options, home=None, port=0, **more):
    """`cbir ui`, once it has indexed. Pass the same `home` and `port` again for a restart."""
    arguments = ["cbir", "ui", *filter(None, [folder]), "--no-browser", "--port", port, *options]
    with running(arguments, home=home, **more) as server:
        yield server


@contextmanager
def running(arguments, *, home=None, env=None, cwd=None):
    """`python -m` with these arguments, which must print the server's link first."""
    with tempfile.TemporaryDirectory() as scratch:
        log_file = Path(scratch, "log")
        own = {
            "CBIR_HOME": str(home or Path(scratch, "home")),
            "HF_HUB_CACHE": str(Path(scratch, "hub")),
            "HF_HUB_OFFLINE": "1",
        }
        with (
            log_file.open("wb") as log,
            subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | own | (env or {}),
                cwd=cwd,
            ) as process,
        ):
            try:
                timer = threading.Timer(PATIENCE, process.kill)
                timer.start()
                server = Server(process, process.stdout.readline().strip(), log_file)
                timer.cancel()
                assert server.link.startswith("http://"), server.link + server.log
                with server.client() as client:
                    finished_update(client)
                yield server
            finally:
                process.kill()
