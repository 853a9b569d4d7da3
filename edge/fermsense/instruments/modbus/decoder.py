"""Turns a block's replies into values, faults and the probes' health. No I/O."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fermsense.instruments.channels import record
from fermsense.instruments.modbus.registers import Column, plan_reads, raw_number, scaled
from fermsense.instruments.modbus.settings import Block
from fermsense.reading import Reading

# The ends of each type's range, which receivers commonly use for "no reading".
_USUAL_MISSING = {
    "int16": (0x8000, 0x7FFF),
    "uint16": (0xFFFF,),
    "int32": (0x8000_0000, 0x7FFF_FFFF),
    "uint32": (0xFFFF_FFFF,),
    "sign_magnitude": (0x8000, 0x7FFF, 0xFFFF),
    "float32": (),
}


class _Heard(NamedTuple):
    """A channel at its last poll."""

    polled: float
    age_s: float
    identity: tuple[int, int | None]


class BlockDecoder:
    def __init__(self, unit: int, block: Block) -> None:
        self.block = block
        self.reads = plan_reads(unit, block)
        self._names = block.channels()
        self._columns = {
            role: Column(register, block.addresses(register), self.reads)
            for role, register in block.registers().items()
        }
        self._limits = block.limits()
        self._missing = _USUAL_MISSING[block.type] if block.missing is None else block.missing
        radio = [role for role in ("battery", "signal") if role in self._columns]
        self._zero_is_missing = bool(radio) if block.zero_is_missing is None else block.zero_is_missing
        # The registers that are all zero in an empty record.
        self._witnesses = radio if len(radio) == 2 else ["value", *radio]
        self._heard: dict[str, _Heard] = {}
        # Probes keep to a few hundred values, so nearly every one has been judged before.
        self._judged = lru_cache(maxsize=min(1024, 16 * len(self._names)))(self._judge)

    def decode(self, replies: Sequence[bytes | str], now: float, reading: Reading) -> None:
        """Add this block's channels to `reading`. Each reply is its read's bytes, or a fault."""
        columns = [column.patterns(replies) for column in self._columns.values()]
        if len(columns) == 1 and not self._zero_is_missing:
            outcomes = map(self._judged, columns[0])
        else:
            records = (dict(zip(self._columns, row, strict=True)) for row in zip(*columns, strict=True))
            outcomes = map(
                lambda name, row: self._judge_record(name, row, now, reading), self._names, records
            )
        record(reading, zip(self._names, outcomes, strict=True))

    def _judge(self, bits: int | str) -> float | str:
        if isinstance(bits, str):
            return bits
        signed = bits - (1 << 16 * self.block.width)
        if any(raw in self._missing for raw in (bits, signed, raw_number(self.block, bits))):
            return "no_sensor"
        return self._limits.judge(scaled(self.block, bits))

    def _judge_record(
        self, name: str, row: dict[str, int | str], now: float, reading: Reading
    ) -> float | str:
        bits = {}
        for role, pattern in row.items():
            if isinstance(pattern, str):
                return pattern
            bits[role] = pattern
        if self._zero_is_missing and not any(bits[role] for role in self._witnesses):
            return "no_data"
        for role, health in (("battery", reading.battery_v), ("signal", reading.signal_dbm)):
            if role in bits and math.isfinite(number := self._number(role, bits)):
                health[name] = number
        if ("age" in bits or "stamp" in bits) and not self._is_fresh(name, bits, now, reading):
            return "stale"
        return self._sensor_fault(name, bits, reading) or self._within_own_range(bits)

    def _number(self, role: str, bits: dict[str, int]) -> float:
        return scaled(self._columns[role].register, bits[role])

    def _is_fresh(self, name: str, bits: dict[str, int], now: float, reading: Reading) -> bool:
        """Note the radio reading's age, and whether an earlier poll gave it."""
        identity, last = (bits["value"], bits.get("stamp")), self._heard.get(name)
        repeated = last is not None and last.identity == identity
        elapsed = now - last.polled if last else 0.0
        if self.block.age:
            age_s = self._number("age", bits)
            # The same reading has aged by the time between the polls, give or take both clocks' errors.
            slack = abs(self.block.age.scale) + 2 + 0.05 * elapsed
            repeated = repeated and last is not None and age_s >= last.age_s + max(elapsed - slack, 0)
        else:
            age_s = last.age_s + elapsed if last and repeated else 0.0
        self._heard[name] = _Heard(now, age_s, identity)
        if math.isfinite(age_s):
            reading.age_s[name] = round(age_s, 1)
        if repeated:
            reading.repeats.append(name)
        return 0 <= age_s <= self.block.max_age_s

    def _sensor_fault(self, name: str, bits: dict[str, int], reading: Reading) -> str | None:
        if status := self.block.status:
            if bits["status"] & ~(status.warn | status.ignore):
                return "sensor_fault"
            if bits["status"] & status.warn:
                reading.warnings[name] = f"status 0x{bits['status']:02X}"
        if (code := self.block.unit_code) and bits["unit_code"] != code.expect:
            return "wrong_unit"
        return None

    def _within_own_range(self, bits: dict[str, int]) -> float | str:
        value = self._judged(bits["value"])
        low = self._number("lowest", bits) if "lowest" in bits else -math.inf
        high = self._number("highest", bits) if "highest" in bits else math.inf
        return value if isinstance(value, str) or low <= value <= high else "out_of_range"
