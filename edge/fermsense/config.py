"""The configuration: its tables, and the checks that span them."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from fermsense.commands import Name
from fermsense.config_errors import explain, suggest
from fermsense.errors import InputError
from fermsense.events import NODE
from fermsense.instruments import drivers
from fermsense.instruments.spectrometer import SpectrometerInstrument
from fermsense.locate import read_toml, resolve
from fermsense.mqtt.settings import MqttSettings
from fermsense.panel import PanelSettings
from fermsense.stations.base import Settings, StationSettings
from fermsense.stations.channels import split_reference
from fermsense.stations.pit.settings import PitSettings
from fermsense.stations.reactor.settings import ReactorSettings
from fermsense.stations.spectrometer.settings import SpectrometerSettings
from fermsense.web.settings import WebSettings


class NodeSettings(Settings, frozen=True, kw_only=True):
    id: Name
    data_dir: Path
    # How long raw polls stay, once the broker has them.
    retention_days: Annotated[float, Meta(gt=0)] = 120
    # Trust the system's time at boot, because a clock with a battery is fitted.
    rtc: bool = False
    allow_simulated_models: bool = False
    # The instruments are simulated, and everything shown or exported says so.
    simulated: bool = False


class Config(Settings, frozen=True, kw_only=True):
    node: NodeSettings
    mqtt: MqttSettings | None = None
    web: WebSettings = WebSettings()
    panel: PanelSettings = PanelSettings()
    instrument: list[drivers.Settings] = []
    pit: list[PitSettings] = []
    reactor: list[ReactorSettings] = []
    spectrometer: list[SpectrometerSettings] = []

    def __post_init__(self) -> None:
        _check_unique("instrument", [each.id for each in self.instrument])
        _check_unique("station", [each.id for each in self.stations])
        for instrument in self.instrument:
            if not instrument.id or "." in instrument.id:
                raise ValueError(f"the instrument id {instrument.id!r} must be a name without a dot")
        if any(station.id == NODE for station in self.stations):
            raise ValueError(f"the station id {NODE!r} is taken by the node's own events")
        self._check_wiring()
        drivers.by_port(self.instrument)
        self._check_benches()

    def _check_benches(self) -> None:
        driven = [name for station in self.stations for name in station.instruments()]
        _check_unique("spectrometer instrument", driven)
        for instrument in self.instrument:
            if instrument.id in driven and not isinstance(instrument, SpectrometerInstrument):
                raise ValueError(f"a [[spectrometer]] names {instrument.id!r}, which is no spectrometer")
        benches = [each.id for each in self.spectrometer]
        chosen = benches if self.panel.scan_station is None else {self.panel.scan_station} & set(benches)
        if self.panel.scan_button is not None and len(chosen) != 1:
            raise ValueError(
                "the panel's scan_button needs one [[spectrometer]], or a scan_station naming one"
            )

    @property
    def stations(self) -> list[StationSettings]:
        return [*self.pit, *self.reactor, *self.spectrometer]

    def _check_wiring(self) -> None:
        channels = {each.id: set(each.channels()) for each in self.instrument}
        for station in self.stations:
            references = [split_reference(each) for each in station.channels().values()]
            for instrument in [*station.instruments(), *(instrument for instrument, _ in references)]:
                if instrument not in channels:
                    hint = suggest(instrument, channels)
                    raise ValueError(f"station {station.id!r}: there is no instrument {instrument!r}{hint}")
            for instrument, channel in references:
                if channel not in channels[instrument]:
                    hint = suggest(channel, channels[instrument])
                    raise ValueError(f"station {station.id!r}: {instrument} has no channel {channel!r}{hint}")
        # A line copied and left unedited would put one pit's temperature under another.
        _check_unique("pit probe", [each for pit in self.pit for each in pit.probes.values()])


def _check_unique(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} {name!r} appears {count} times")


def load_config(path: Path) -> Config:
    return parse_config(read_toml(path), path)


def parse_config(tables: dict[str, Any], path: Path) -> Config:
    """`path` names the file in errors, and its folder is where relative paths start."""
    folder = path.resolve().parent

    def to_path(kind: type, value: object) -> Path:
        if not isinstance(value, str):
            raise TypeError(f"Expected a path in quotes, got {value!r}")
        return resolve(folder, value)

    tables = _with_pit_defaults(tables, path)
    try:
        config = msgspec.convert(tables, Config, dec_hook=to_path)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {explain(str(error), tables, Config)}") from error
    for instrument in config.instrument:
        instrument.port = str(to_path(Path, instrument.port))
    return config


def _with_pit_defaults(tables: dict[str, Any], path: Path) -> dict[str, Any]:
    """`[every_pit]` holds the keys that each `[[pit]]` has unless it says otherwise."""
    tables = dict(tables)
    shared, pits = tables.pop("every_pit", {}), tables.get("pit", [])
    if not (isinstance(shared, dict) and isinstance(pits, list) and all(isinstance(p, dict) for p in pits)):
        raise InputError(f"{path}: write each pit as [[pit]], and their shared keys under [every_pit].")
    return tables | {"pit": [_merged(shared, pit) for pit in pits]}


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over
