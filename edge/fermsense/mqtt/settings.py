"""The `[mqtt]` table."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_SHORTEST_KEY = 32


class MqttSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    username: str | None = None
    password: str | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    # Under 3.1.1 a broker cannot say that it has refused a message.
    protocol: Literal["5", "3.1.1"] = "5"
    # The secret that signs commands, the same across the site. Without it, commands over MQTT are off.
    site_key: str | None = None
    home_assistant: bool = False
    home_assistant_language: Literal["zh", "en"] = "zh"
    home_assistant_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*$")] = "homeassistant"

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.username:
            raise ValueError("give `username` and `password` as keys of their own, not inside `url`")
        if parts.scheme not in _PORTS or not parts.hostname or parts.port == 0:
            raise ValueError(f"url is {self.url!r}, but must look like mqtt://host:1883 or mqtts://host:8883")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("certificates are only used with a url that starts with mqtts://")
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs its cert_file")
        if self.site_key is not None and len(self.site_key) < _SHORTEST_KEY:
            raise ValueError(
                f"site_key needs {_SHORTEST_KEY} characters or more. Make one with `openssl rand -hex 32`"
            )

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or _PORTS[parts.scheme]
