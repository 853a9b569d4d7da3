"""Finds out what is on a serial port that no configuration names. Devices are only read."""

from collections.abc import Iterator

from fermsense.instruments.check import Port, examine
from fermsense.instruments.modbus.settings import ModbusSettings, presets
from fermsense.instruments.ncd.settings import NcdSettings
from fermsense.instruments.nirone import NironeSettings
from fermsense.instruments.nirscan.device import NirscanSettings
from fermsense.setup.verdict import Verdict

_TIMEOUT_S = 0.25
_NOTHING = (
    "Check the device's power, and try wires A and B the other way round. Press a wireless sensor's reset "
    "button while this listens. A device with no preset, or another unit number, needs an [[instrument]]."
)


def is_adapter(port: Port) -> bool:
    """A built-in port may carry a console or Bluetooth, so only adapters are searched unasked."""
    return port.device.startswith(("/dev/ttyUSB", "/dev/ttyACM"))


def search(port: str, listen_s: float) -> Verdict:
    """Ask for each known device with its factory settings, then listen for wireless sensors."""
    subject = f"on {port}"
    # Spectrometers go first, so that they are never sent a Modbus frame.
    for driver, kind in (("nirone", NironeSettings), ("nirscan", NirscanSettings)):
        finding = examine(kind(id=driver, port=port, timeout_s=2 * _TIMEOUT_S))
        if finding.ok:
            return Verdict(True, subject, finding.summary, [f'Use driver = "{driver}".'])
    if answers := list(_modbus_answers(port)):
        advice = 'Use driver = "modbus" with the preset for the name on its label: others may answer alike.'
        return Verdict(True, subject, "a Modbus device answers", [*answers, advice])
    finding = examine(NcdSettings(id="radio", port=port), listen_s)
    if finding.reading:
        return Verdict(
            True, subject, f"NCD sensors, {finding.summary}", ['Use driver = "ncd".', *finding.advice]
        )
    if not finding.ok:
        return Verdict(False, subject, finding.summary)
    return Verdict(
        False, subject, f"no known device answers, and none spoke within {listen_s:g} s", [_NOTHING]
    )


def _modbus_answers(port: str) -> Iterator[str]:
    for preset in presets():
        finding = examine(ModbusSettings(id=preset, port=port, preset=preset, timeout_s=_TIMEOUT_S))
        if finding.ok:
            yield f'With preset = "{preset}", {finding.summary}'
