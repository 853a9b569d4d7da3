"""The site's settings: tables that every node's configuration has, and `[card]` for the system around it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import available_timezones

import msgspec
from msgspec import Meta

from fermsense.config_errors import explain, suggest
from fermsense.errors import InputError
from fermsense.locate import read_toml
from fermsense.stations.base import Settings
from fermsense_lab.provision.sheet import Keys

_FILE_KEYS = ("model", "models", "ca_file", "cert_file", "key_file")


class Wifi(Settings, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=32)]
    password: str
    # The radio stays off until it knows its country.
    country: Annotated[str, Meta(pattern="^[A-Z]{2}$")]

    def __post_init__(self) -> None:
        if not 8 <= len(self.password) <= 64:
            raise ValueError("a Wi-Fi password has 8 to 64 characters")


def _local_zone() -> str:
    return str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2] or "UTC"


class Card(Settings, frozen=True, kw_only=True):
    login: Annotated[str, Meta(pattern="^[a-z][a-z0-9-]{0,30}$")] = "engineer"
    ssh_keys: list[str] = []
    password_hash: str | None = None
    timezone: str = msgspec.field(default_factory=_local_zone)
    ntp_servers: list[Annotated[str, Meta(pattern="^[A-Za-z0-9.-]+$")]] = []
    wifi: Wifi | None = None

    def __post_init__(self) -> None:
        if self.login in ("root", "fermsense"):
            raise ValueError(f"the login {self.login!r} is taken")
        if not all(re.fullmatch(r"(ssh|ecdsa|sk)-\S+ AAAA\S+( .*)?\s*", key) for key in self.ssh_keys):
            raise ValueError("each of ssh_keys is the line in a public key's file, such as id_ed25519.pub")
        if self.password_hash is not None and not re.fullmatch(r"\$[6y]\$[\w./$=]+", self.password_hash):
            raise ValueError(
                "password_hash holds a hash, never the password. Make it with `openssl passwd -6`"
            )
        if self.timezone not in (zones := available_timezones()):
            raise ValueError(f"there is no timezone {self.timezone!r}{suggest(self.timezone, zones)}")


class Site(Settings, frozen=True, kw_only=True):
    """Entries of the four lists add keys to whatever has their `id` in the sheet."""

    card: Card = msgspec.field(default_factory=Card)
    node: Keys = {}
    mqtt: Keys = {}
    web: Keys = {}
    panel: Keys = {}
    every_pit: Keys = {}
    instrument: list[Keys] = []
    pit: list[Keys] = []
    reactor: list[Keys] = []
    spectrometer: list[Keys] = []

    def __post_init__(self) -> None:
        if "id" in self.node:
            raise ValueError("remove id from [node]: the sheet gives each node its own")

    def keys_for(self, table: str, name: str) -> Keys:
        return {
            key: value
            for each in getattr(self, table)
            if each.get("id") == name
            for key, value in each.items()
        }


def read_site(path: Path) -> Site:
    """Its files' names become absolute."""
    tables = read_toml(path)
    try:
        return msgspec.convert(with_files(tables, lambda _, name: str(path.resolve().parent / name)), Site)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {explain(str(error), tables, Site)}") from error


def with_files(value: Any, rename: Callable[[str, str], str], key: str = "") -> Any:
    """A copy of some tables, in which each file's name is `rename(key, name)`."""
    if isinstance(value, dict) and key not in ("probes", "inputs", "units"):
        return {name: with_files(each, rename, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_files(each, rename, key) for each in value]
    return rename(key, value) if key in _FILE_KEYS and isinstance(value, str) else value
