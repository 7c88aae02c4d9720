"""ASGI middleware that stands before every route, Streamlit's own and its WebSocket included."""

import hashlib
import html
import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.server import tokens

_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_VIEW = re.compile(r"/[a-z]*")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# The longest that browsers allow.
_COOKIE_SECONDS = 400 * 24 * 3600
# Streamlit's index page has an inline script, and it loads a component's code as a blob.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
    "connect-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
}
_NOTICE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>cbir</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="font: 17px/1.5 system-ui; max-width: 34em; margin: 20vh auto; padding: 0 1em">
<h1>cbir</h1><p>{}</p></body></html>"""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    """Who may come in: `host` is where the server listens. Nothing here looks a name up."""

    host: str = "127.0.0.1"
    token: str = field(default_factory=tokens.new, repr=False)
    # Whoever has a shared page's token is a visitor, and not the machine's user.
    is_shared: bool = False
    ticket: tokens.Ticket = field(default_factory=tokens.Ticket, repr=False)

    @classmethod
    def on(cls, host: str, *, share: bool = False) -> "Access":
        """Beyond loopback a page is always shared. Its token then lasts only for this run."""
        address = _address(host)
        is_local = address.is_loopback if address else host.lower() == "localhost"
        if is_local and not share:
            return cls(host.lower(), tokens.of_owner())
        return cls(host.lower(), is_shared=True)

    @property
    def is_everywhere(self) -> bool:
        address = _address(self.host)
        return address is not None and address.is_unspecified

    def link(self, port: int, *, for_browser: bool = False) -> str:
        own = "localhost" if for_browser else socket.gethostname().lower()
        name = own if self.is_everywhere else self.host
        link = f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"
        return f"{link}?token={self.ticket.text if for_browser else self.token}"

    def knows(self, host_header: str) -> bool:
        """Any port will do, since a tunnel may change it."""
        if not (found := _HOST.fullmatch(host_header)):
            return False
        name = found["six"] or found["name"]
        if name in (*_LOOPBACK, self.host):
            return True
        # Another site can point its name at this machine, but cannot own a bare address.
        own = socket.gethostname().lower()
        return self.is_everywhere and (_address(name) is not None or name in (own, f"{own}.local"))


class Guards:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._token = access.token.encode()
        # Browsers share cookies between ports, so two servers on one machine need two names.
        self._cookie = f"cbir-{hashlib.sha256(self._token).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request in."""
        headers = request.headers
        host = ",".join(headers.getlist("host"))
        if not self._access.knows(host.lower()):
            return _refusal(
                request, 400, "This server does not go by that name. Use the link it printed."
            )
        # Exactly as Streamlit compares: on any difference it would look up the public address.
        own_origins = (f"http://{host}", f"https://{host}")
        opens_page = request.scope.get("method") == "GET" and _VIEW.fullmatch(request.scope["path"])
        follows_link = opens_page and headers.get("sec-fetch-dest") == "document"
        is_from_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        is_foreign = any(origin not in own_origins for origin in headers.getlist("origin"))
        if is_foreign or not (is_from_here or follows_link):
            return _refusal(request, 403, "Requests from other sites are refused.")
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        if opens_page and (in_link := request.query_params.get("token")):
            port = request.client.port if request.client else 0
            is_ticket = self._access.ticket.redeem(in_link, port)
            if is_ticket or self._is_token(in_link) or self._is_token(given):
                return self._welcome(request)
        if self._is_token(given):
            return None
        refusal = _refusal(
            request, 401, "This page needs its token. Open the link that “cbir ui” printed."
        )
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token)

    def _welcome(self, request: HTTPConnection) -> Response:
        """Move the token from the address bar into a cookie."""
        without = request.url.remove_query_params("token").replace(scheme="", netloc="")
        response = RedirectResponse(without, 303)
        response.headers["cache-control"] = "no-store"
        # A strict cookie would be held back after a link from a mail or a chat.
        response.set_cookie(
            self._cookie, self._token.decode(), _COOKIE_SECONDS, httponly=True, samesite="lax"
        )
        return response


def _refusal(request: HTTPConnection, status: int, message: str) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_NOTICE.format(html.escape(message)), status)
    return JSONResponse({"detail": message}, status)
