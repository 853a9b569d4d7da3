"""Who may ask: by the name they use for us, the site they come from, and the password."""

import ipaddress
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bottle import HTTPError, parse_auth, request, response

from fermsense.clock import DAY
from fermsense.web.login import SESSION_S, Doorkeeper, Sessions, TooManyAttemptsError
from fermsense.web.settings import WebSettings, is_loopback

COOKIE = "fermsense_session"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::[0-9]+)?")


class Guard:
    """Each check raises HTTPError for the current request."""

    def __init__(self, settings: WebSettings, data_dir: Path, now: Callable[[], float]) -> None:
        self.protected = settings.password_hash is not None
        machine = socket.gethostname()
        self._names = {name.lower() for name in (machine, f"{machine.split('.')[0]}.local", *settings.hosts)}
        if settings.password_hash:
            self._doorkeeper = Doorkeeper(settings.password_hash)
            self._sessions = Sessions(settings.password_hash, data_dir, now)

    def check_host(self) -> None:
        """Another site can point its own name at our address, and would then count as our origin."""
        match = _HOST.fullmatch(_header("HOST").lower())
        name = (match[1] or match[2]) if match else ""
        if not (is_loopback(name) or (self.protected and (name in self._names or _is_address(name)))):
            raise HTTPError(
                403, "This node does not go by that name. Use its address, or list the name in [web] hosts."
            )

    def check_origin(self) -> None:
        """Browsers say where a request comes from. Other clients say nothing, and carry no one's cookies."""
        host, origin = _header("HOST"), _header("ORIGIN")
        foreign = origin not in ("", f"http://{host}", f"https://{host}")
        if foreign or _header("SEC_FETCH_SITE") not in ("", "none", "same-origin"):
            raise HTTPError(403, "Another site may not use this node.")

    def check_signed_in(self) -> None:
        if not self.protected:
            return
        age_s = self._sessions.age_s(request.get_cookie(COOKIE, ""))
        if age_s is not None:
            if age_s > DAY:
                self._open_session()
        elif credentials := parse_auth(_header("AUTHORIZATION")):
            self._check_password(credentials[1])
        else:
            # The page has a form of its own, which a challenge would hide behind the browser's.
            challenge = (
                {} if request.path.startswith("/api/") else {"WWW-Authenticate": 'Basic realm="fermsense"'}
            )
            raise HTTPError(401, "This node needs its password.", headers=challenge)

    def sign_in(self, password: str) -> None:
        if self.protected:
            self._check_password(password)
            self._open_session()

    def sign_out(self) -> None:
        response.delete_cookie(COOKIE, path="/")

    def _check_password(self, password: str) -> None:
        try:
            # The peer itself: a forwarding header says whatever its sender likes.
            admitted = self._doorkeeper.admits(password, request.environ.get("REMOTE_ADDR", ""))
        except TooManyAttemptsError as error:
            raise HTTPError(429, str(error), headers={"Retry-After": str(error.wait_s)}) from error
        if not admitted:
            raise HTTPError(401, "The password is wrong.")

    def _open_session(self) -> None:
        response.set_cookie(
            COOKIE, self._sessions.open(), path="/", max_age=SESSION_S, httponly=True, samesite="strict"
        )


def _header(name: str) -> str:
    return str(request.environ.get(f"HTTP_{name}", ""))


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name).version)
    return False
