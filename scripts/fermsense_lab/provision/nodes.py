"""Each node's configuration, from the sheet and the site's settings, tested by the daemon's own code."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from fermsense import topics
from fermsense.config import Config, parse_config
from fermsense.errors import InputError
from fermsense.files.names import listing
from fermsense.mqtt.client import make_client
from fermsense.setup.rehearsal import model_problems, rehearsal
from fermsense.setup.starter import SERVICE_DATA
from fermsense_lab.provision.sheet import Keys, NodePlan
from fermsense_lab.provision.site import Site, with_files

_HEADING = """\
# Written by `fermsense-lab provision`. docs/configuration.md describes every key.
# After an edit, test it with `fermsense check`, and apply it with `sudo systemctl reload fermsense`.

"""
_HEADER_UARTS = ("/dev/serial0", "/dev/ttyAMA0")


@dataclass(frozen=True)
class NodeFiles:
    config: Config
    # What goes into /etc/fermsense, by relative name.
    files: dict[str, bytes]

    @property
    def id(self) -> str:
        return self.config.node.id

    @property
    def hostname(self) -> str:
        """The id itself if it can be one. Otherwise a digest keeps 1号 and 1栋 apart."""
        if re.fullmatch(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?", self.id):
            return self.id
        return "-".join(filter(None, ("node", _ascii(self.id), _digest(self.id.encode()))))

    @property
    def uses_header_uart(self) -> bool:
        return any(each.port in _HEADER_UARTS for each in self.config.instrument)

    @property
    def needs_tflite(self) -> bool:
        return any(name.endswith(".tflite") for name in self.files)


def configure(plans: list[NodePlan], site: Site, sheet: Path, warn: Callable[[str], None]) -> list[NodeFiles]:
    named = {("instrument", name) for plan in plans for name in plan.instruments}
    named |= {(kind, keys["id"]) for plan in plans for kind, keys in plan.stations}
    for table in ("instrument", "pit", "reactor", "spectrometer"):
        for keys in getattr(site, table):
            if (table, str(keys.get("id"))) not in named:
                warn(f"the settings have a [[{table}]] {keys.get('id')!r}, which {sheet} never names")
    nodes = []
    for plan in plans:
        try:
            nodes.append(_configure(plan, site, sheet))
        except InputError as error:
            raise InputError(f"{sheet}, node {plan.id}: {str(error).removeprefix(f'{sheet}: ')}") from error
    return nodes


def _configure(plan: NodePlan, site: Site, sheet: Path) -> NodeFiles:
    tables = _tables(plan, site)
    config = parse_config(tables, sheet)
    with rehearsal(config) as node:
        if problems := model_problems(node):
            raise InputError(problems[0])
    if config.mqtt:
        try:
            make_client(config.mqtt, plan.id)
        except OSError as error:
            raise InputError(
                f"[mqtt] has a ca_file, cert_file or key_file that is unusable: {error}"
            ) from error
    files: dict[str, bytes] = {}
    packed: dict[str, str] = {}

    def pack(key: str, name: str) -> str:
        """A Pi reads its boot partition's names as ASCII."""
        if name not in packed:
            path, folder = Path(name), "models" if key.startswith("model") else "certificates"
            data = path.read_bytes()
            packed[name] = (
                f"{folder}/{_ascii(path.stem) or key}-{_digest(data)}.{_ascii(path.suffix) or 'bin'}"
            )
            files[packed[name]] = data
        return packed[name]

    files["fermsense.toml"] = (_HEADING + tomlkit.dumps(with_files(tables, pack))).encode()
    return NodeFiles(config, files)


def _tables(plan: NodePlan, site: Site) -> Keys:
    mqtt = site.mqtt | plan.mqtt
    if "password" in mqtt:
        mqtt.setdefault("username", topics.level(plan.id))
    tables: Keys = {
        "node": {"id": plan.id, "data_dir": str(SERVICE_DATA)} | site.node,
        "mqtt": mqtt,
        "web": site.web,
        "panel": site.panel,
        "instrument": [_instrument(name, keys, site) for name, keys in plan.instruments.items()],
        "every_pit": site.every_pit if any(kind == "pit" for kind, _ in plan.stations) else {},
    }
    for kind, keys in plan.stations:
        tables.setdefault(kind, []).append(site.keys_for(kind, keys["id"]) | keys)
    ports = {each["port"] for each in tables["instrument"]}
    if len(numbered := sorted(port for port in ports if port.startswith(("/dev/ttyUSB", "/dev/ttyACM")))) > 1:
        raise InputError(
            f"{listing(numbered)} may change places at any boot. Use the names that `fermsense check` lists"
        )
    return {name: table for name, table in tables.items() if table}


def _instrument(name: str, given: Keys, site: Site) -> Keys:
    keys = {"id": name} | site.keys_for("instrument", name) | given
    if "driver" not in keys:
        raise InputError(f"the instrument {name!r} needs a device in the sheet, or a table in the settings")
    if not str(keys.get("port")).startswith("/"):
        raise InputError(f"the instrument {name!r} needs its port on the Pi, such as /dev/ttyUSB0")
    return {key: value for key, value in keys.items() if value is not None}


def _ascii(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:40].rstrip("-")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:6]
