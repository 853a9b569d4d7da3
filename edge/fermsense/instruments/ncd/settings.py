"""The `[[instrument]]` table of an XBee modem, and the sensors that report to it."""

import re
from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct

from fermsense.instruments.channels import ChannelName, ProbeSettings
from fermsense.instruments.link import Line
from fermsense.instruments.ncd.payload import SENSORS


class Probe(Struct, kw_only=True, forbid_unknown_fields=True):
    name: ChannelName
    address: str
    # NCD's number for the kind of sensor. One with a single temperature needs none.
    type: int | None = None
    ignore_status: bool = False

    def __post_init__(self) -> None:
        digits = re.sub(r"^0X|[\s:-]", "", self.address.upper())
        if not re.fullmatch(r"[0-9A-F]{16}", digits):
            raise ValueError(f"address must be 16 hex digits, such as 0013A2004261ACA3, not {self.address!r}")
        self.address = digits
        if self.type is not None and self.type not in SENSORS:
            raise ValueError(f"type {self.type} is not one of {', '.join(map(str, SENSORS))}")

    def suffixes(self) -> list[str]:
        return [""] if self.type is None else [quantity.suffix for quantity in SENSORS[self.type]]


class NcdSettings(ProbeSettings, tag="ncd", kw_only=True):
    probe: list[Probe] = []
    # How often the sensors are set to report.
    report_s: Annotated[float, Meta(gt=0, le=86_400)] = 600.0
    # The modem is in API mode 2.
    escaped: bool = False

    def __post_init__(self) -> None:
        for address, count in Counter(probe.address for probe in self.probe).items():
            if count > 1:
                raise ValueError(f"{count} probes have the address {address}")
        self.check_channels()

    def line(self) -> Line:
        return Line(115_200).overridden_by(self)

    def channels(self) -> list[str]:
        return [probe.name + suffix for probe in self.probe for suffix in probe.suffixes()]

    def max_silence_s(self) -> float:
        return 3 * self.report_s + 10
