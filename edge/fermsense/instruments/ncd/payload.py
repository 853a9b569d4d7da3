"""What NCD sensors send. No I/O."""

import struct
from typing import NamedTuple

from fermsense.instruments.faults import POSSIBLE_C, Limits
from fermsense.instruments.ncd.xbee import RECEIVED

READING = 0x7F
VOLTS_PER_COUNT = 0.00322
# Frame type, sender, options; then payload type, node, firmware, battery, counter, sensor type and status.
HEADER = struct.Struct(">B8s3xBBBHBHB")
_MESSAGES = (b"FLY", b"UPTHWRN")


class Quantity(NamedTuple):
    """One value in hundredths. Its channel is the probe's name with `suffix`."""

    suffix: str
    code: str
    limits: Limits


def _temperatures(count: int) -> tuple[Quantity, ...]:
    suffixes = [f"_{number}" for number in range(1, count + 1)] if count > 1 else [""]
    return tuple(Quantity(suffix, "i", Limits(*POSSIBLE_C)) for suffix in suffixes)


_SHORT_TEMPERATURE = Quantity("_temperature", "h", Limits(*POSSIBLE_C))
SENSORS: dict[int, tuple[Quantity, ...]] = {
    1: (Quantity("_humidity", "H", Limits(0, 100)), _SHORT_TEMPERATURE),
    4: _temperatures(1),
    12: _temperatures(3),
    23: _temperatures(2),
    39: _temperatures(1),
    49: _temperatures(6),
    54: _temperatures(2),
    55: _temperatures(3),
    61: (Quantity("_ph", "h", Limits(0, 14)), _SHORT_TEMPERATURE),
    65: (
        Quantity("_oxygen", "i", Limits(0, 100)),
        Quantity("_saturation", "i", Limits(0, 500)),
        _SHORT_TEMPERATURE,
    ),
    69: (
        Quantity("_moisture", "i", Limits(0, 100)),
        _SHORT_TEMPERATURE._replace(code="i"),
        Quantity("_conductivity", "i", Limits(0)),
    ),
}
_RTDS = (39, 54, 55)


def layout(sensor_type: int) -> str:
    return ">" + "".join(quantity.code for quantity in SENSORS[sensor_type])


class Report(NamedTuple):
    """One reading as it was sent."""

    address: str
    sensor_type: int
    battery_v: float
    counter: int
    status: int
    data: bytes

    def outcomes(self, heed_status: bool = True) -> dict[str, float | str]:
        """Each value or its fault, by suffix. Empty for a type of sensor that we do not know."""
        quantities = SENSORS.get(self.sensor_type)
        if not quantities:
            return {}
        suffixes = [quantity.suffix for quantity in quantities]
        if len(self.data) < struct.calcsize(layout(self.sensor_type)):
            return dict.fromkeys(suffixes, "garbled")
        # A faulty RTD sends 0.00 °C. The status names one channel at most, so none can be trusted.
        if heed_status and self.sensor_type in _RTDS and self.status & ~1:
            return dict.fromkeys(suffixes, "sensor_fault")
        counts = struct.unpack_from(layout(self.sensor_type), self.data)
        return {
            each.suffix: each.limits.judge(count / 100)
            for each, count in zip(quantities, counts, strict=True)
        }


def parse_report(content: bytes) -> Report | None:
    """None for a frame that is not a reading."""
    if len(content) < HEADER.size:
        return None
    frame_type, address, kind, _, _, battery, counter, sensor_type, status = HEADER.unpack_from(content)
    data = content[HEADER.size :]
    if frame_type != RECEIVED or kind != READING or data.startswith(_MESSAGES):
        return None
    return Report(
        address.hex().upper(), sensor_type, round(battery * VOLTS_PER_COUNT, 2), counter, status, data
    )
