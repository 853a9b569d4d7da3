"""Why a channel has no value, and what to do about it."""

import math
from collections.abc import Collection
from typing import NamedTuple

ADVICE = {
    "no_port": "The serial port cannot be used. Check the adapter and its cable.",
    "no_reply": "The unit is silent. Check its power, unit number and baud rate, and swap wires A and B.",
    "garbled": "Replies arrive damaged. Check baud and parity, the shield and the 120 Ω terminators, "
    "and that no two devices share a unit number.",
    "refused": "The unit rejects the read. Check function, address and count against its manual "
    "(40001 there is address 0), and try a smaller max_read.",
    "device_error": "The unit is busy or has failed. Restart it if this lasts.",
    "no_sensor": "The device has no probe on this channel. Check the probe's plug and cable.",
    "no_data": "The receiver has not heard this probe. Check its battery, range and registration.",
    "stale": "The probe has not reported lately. Check its battery and range, or raise max_age_s.",
    "sentinel": "The value is one that probes send on failure, such as 85.0 °C. Check the probe's supply, "
    "or set reject = [] if it can truly be so.",
    "out_of_range": "The value is impossible. Check the probe, then type, word_order, scale, low and high.",
    "sensor_fault": "The sensor reports a fault. Check its element and wiring.",
    "wrong_unit": "The sensor is set to another unit of measurement. Set it back, or change the preset.",
    "wrong_type": "The sensor is not of the configured type. Correct the probe's type.",
}

# Wide enough for a freezer and a steam steriliser, yet without the codes -127, -196.6 and 999.
POSSIBLE_C = (-100.0, 200.0)
# A DS18B20 after a power dip, with an open line, and after a failed conversion (at three resolutions).
DS18B20_CODES_C = (85.0, -0.0625, 127.9375, 127.94, 127.9)


class Limits(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    sentinels: Collection[float] = ()

    def judge(self, value: float) -> float | str:
        """The value, or the name of its fault."""
        if value in self.sentinels:
            return "sentinel"
        return value if math.isfinite(value) and self.low <= value <= self.high else "out_of_range"
