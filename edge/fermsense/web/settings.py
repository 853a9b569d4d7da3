"""The `[web]` table."""

import ipaddress
import re
from contextlib import suppress

from fermsense.stations.base import Settings
from fermsense.web import passwords

_LISTEN = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})")
_HOW_TO_PROTECT = "Run `fermsense password`, and put the line that it prints under [web]"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class WebSettings(Settings, frozen=True, kw_only=True):
    enabled: bool = True
    listen: str = "127.0.0.1:8080"
    password_hash: str | None = None
    # Names that browsers may use for the node, besides its addresses and its host name.
    hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        host, _ = self.address
        if self.password_hash is not None and not passwords.is_hash(self.password_hash):
            raise ValueError(f"password_hash holds a hash, never the password itself. {_HOW_TO_PROTECT}")
        for name in self.hosts:
            if not re.fullmatch(r"[\w.-]+", name):
                raise ValueError(f'hosts has {name!r}. Give a bare name, such as "cellar.example.com"')
        if self.enabled and not self.password_hash:
            if not is_loopback(host):
                raise ValueError(
                    f"other computers can reach {host}, so it needs a password. {_HOW_TO_PROTECT}"
                )
            if self.hosts:
                raise ValueError(f"a page that is reached by other names needs a password. {_HOW_TO_PROTECT}")

    @property
    def address(self) -> tuple[str, int]:
        match = _LISTEN.fullmatch(self.listen)
        if not match or int(match[3]) > 65535:
            raise ValueError(
                f'listen is {self.listen!r}. Give an address and a port, such as "127.0.0.1:8080"'
            )
        return match[1] or match[2], int(match[3])
