"""The owner's token, and the ticket by which a browser that cbir starts gets it."""

import os
import re
import secrets
import tempfile
import threading
from pathlib import Path

from cbir import places
from cbir.errors import CbirError


def new() -> str:
    return secrets.token_urlsafe(24)


def of_owner() -> str:
    """It is kept, so that bookmarks outlive a restart, in a file that only its owner can read."""
    file = places.token_file()
    try:
        if not (token := _stored(file)):
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=file.parent)
            with open(descriptor, "w") as output:
                output.write(token := new())
            os.replace(name, file)
    except OSError as error:
        raise CbirError(
            f"Cannot keep the page's token in {file} ({error.strerror}). "
            "Check that folder, or name another in CBIR_HOME."
        ) from error
    return token


def _stored(file: Path) -> str | None:
    """None too if others may have read it. On Windows, the user's folder keeps them out."""
    if not file.exists() or (os.name != "nt" and file.stat().st_mode & 0o077):
        return None
    token = file.read_text("latin-1").strip()
    return token if re.fullmatch(r"[\w-]{20,200}", token, re.ASCII) else None


class Ticket:
    """Every account can read a program's arguments, so a browser's link must not hold the token."""

    def __init__(self) -> None:
        self.text = new()
        self._unused = threading.Lock()

    def redeem(self, given: str, client_port: int) -> bool:
        """True once at most."""
        is_right = secrets.compare_digest(given.encode(errors="replace"), self.text.encode())
        return is_right and not _is_another_account(client_port) and self._unused.acquire(False)


def _is_another_account(port: int) -> bool:
    """On Linux, where another account could race the browser. Root can read the token anyway."""
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        for _, local, _, state, _, _, _, owner, *_ in map(
            str.split, Path(table).read_text().splitlines()[1:]
        ):
            if (
                local.endswith(f":{port:04X}")
                and state == "01"
                and int(owner) not in (0, os.getuid())
            ):
                return True
    return False
