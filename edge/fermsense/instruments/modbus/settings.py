"""The `[[instrument]]` table of a Modbus device, and its register map."""

import math
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, convert
from msgspec.structs import replace

from fermsense.instruments.channels import MAX_CHANNELS, ChannelName, ProbeSettings
from fermsense.instruments.faults import DS18B20_CODES_C, POSSIBLE_C, Limits
from fermsense.instruments.link import Line
from fermsense.instruments.modbus.frames import MAX_REGISTERS

NumberType = Literal["int16", "uint16", "int32", "uint32", "float32", "sign_magnitude"]
Address = Annotated[int, Meta(ge=0, le=0xFFFF)]
Stride = Annotated[int, Meta(ge=1, le=0xFFFF)]
Unit = Annotated[int, Meta(ge=1, le=247)]
Count = Annotated[int, Meta(ge=1, le=MAX_CHANNELS)]


class Register(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A number that each channel of a block has. `address` is the first channel's."""

    address: Address
    # Registers from one channel's number to the next's.
    stride: Stride | None = None
    type: NumberType = "uint16"
    word_order: Literal["high_first", "low_first"] = "high_first"
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.scale == 0 or not math.isfinite(self.scale + self.offset):
            raise ValueError("scale and offset must be finite numbers, and scale cannot be 0")

    @property
    def width(self) -> int:
        return 2 if self.type.endswith("32") else 1


class Status(Register, frozen=True, kw_only=True):
    """Any bit that is set is a fault, except those of `warn` and `ignore`."""

    warn: int = 0
    ignore: int = 0


class UnitCode(Register, frozen=True, kw_only=True):
    """The sensor's code for its unit of measurement."""

    expect: int


class Block(Register, frozen=True, kw_only=True):
    """Channels of one kind at evenly spaced addresses: `name` alone, or `name0`... if `count` is given."""

    name: ChannelName
    unit: Unit | None = None
    function: Literal[3, 4] = 3
    count: Count | None = None
    type: NumberType = "int16"

    max_read: Annotated[int, Meta(ge=1, le=MAX_REGISTERS)] = MAX_REGISTERS
    read_gaps: bool = True
    whole: bool = False

    quantity: Literal["temperature", "other"] | None = None
    missing: tuple[int, ...] | None = None
    zero_is_missing: bool | None = None
    reject: tuple[float, ...] | None = None
    low: float | None = None
    high: float | None = None
    max_age_s: Annotated[float, Meta(gt=0)] = 1800.0

    age: Register | None = None
    stamp: Register | None = None
    battery: Register | None = None
    signal: Register | None = None
    status: Status | None = None
    unit_code: UnitCode | None = None
    lowest: Register | None = None
    highest: Register | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for role, register in self.registers().items():
            self._check_place(role, register)
        bits = 16 * self.width
        if beyond := [raw for raw in self.missing or () if not -(1 << bits - 1) <= raw < 1 << bits]:
            raise ValueError(f"missing holds {beyond[0]}, which does not fit {self.type}")
        limits = self.limits()
        if not limits.low < limits.high:
            raise ValueError(f"low ({limits.low:g}) must be below high ({limits.high:g})")

    def _check_place(self, role: str, register: Register) -> None:
        addresses = self.addresses(register)
        if addresses[-1] + register.width > 0x10000:
            raise ValueError(f"the last {role} would lie beyond address 65535; lower address or count")
        if register.width > min(addresses.step, self.max_read):
            raise ValueError(f"a {register.type} {role} needs a stride and a max_read of at least 2")

    def channels(self) -> list[str]:
        return [self.name] if self.count is None else [f"{self.name}{index}" for index in range(self.count)]

    def registers(self) -> dict[str, Register]:
        """All that is read for each channel, by role."""
        parts = ((role, getattr(self, role)) for role in self.__struct_fields__)
        return {"value": self} | {role: part for role, part in parts if isinstance(part, Register)}

    def addresses(self, register: Register) -> range:
        stride = register.stride or self.stride or register.width
        return range(register.address, register.address + stride * (self.count or 1), stride)

    def limits(self) -> Limits:
        named_so = self.name.lower() == "t" or self.name.lower().startswith(("temp", "温度"))
        is_temperature = self.quantity == "temperature" if self.quantity else named_so
        usual = Limits(*POSSIBLE_C, DS18B20_CODES_C) if is_temperature else Limits()
        return Limits(
            usual.low if self.low is None else self.low,
            usual.high if self.high is None else self.high,
            usual.sentinels if self.reject is None else self.reject,
        )


class Preset(Struct, frozen=True, forbid_unknown_fields=True):
    block: tuple[Block, ...] = ()
    unit: int = 1
    baud: int = 9600
    stop_bits: int = 1


@cache
def presets() -> dict[str, Preset]:
    text = Path(__file__).with_name("presets.toml").read_text(encoding="utf-8")
    return convert(tomllib.loads(text), dict[str, Preset])


class ModbusSettings(ProbeSettings, tag="modbus", kw_only=True):
    preset: str | None = None
    # The unit of the preset, and of blocks that name none.
    unit: Unit | None = None
    # How many of the preset's numbered channels are in use.
    count: Count | None = None
    block: list[Block] = []
    poll_s: Annotated[float, Meta(ge=0.001, le=86_400)] = 60.0
    timeout_s: Annotated[float, Meta(ge=0.01, le=30)] = 1.0

    def __post_init__(self) -> None:
        known = ", ".join(presets())
        if self.preset is not None and self.preset not in presets():
            raise ValueError(f"there is no preset {self.preset!r}; choose from {known}")
        if not self.preset and not self.block:
            raise ValueError(f"describe the registers in an [[instrument.block]], or name a preset: {known}")
        most = max((block.count or 0 for block in self._preset.block), default=0)
        if self.count and self.count > most:
            raise ValueError(
                f"count is {self.count}, but {self.preset} has {most} channels"
                if most
                else "count belongs in an [[instrument.block]], or beside a preset with numbered channels"
            )
        self.check_channels()

    @property
    def _preset(self) -> Preset:
        return presets()[self.preset] if self.preset else Preset()

    def line(self) -> Line:
        return Line(self._preset.baud, stop_bits=self._preset.stop_bits).overridden_by(self)

    def blocks(self) -> list[tuple[int, Block]]:
        """The preset's blocks and the user's, each with its unit."""
        given = [
            replace(block, count=block.count and (self.count or block.count)) for block in self._preset.block
        ]
        return [(block.unit or self.unit or self._preset.unit, block) for block in given + self.block]

    def channels(self) -> list[str]:
        return [name for _, block in self.blocks() for name in block.channels()]

    def max_silence_s(self) -> float:
        return 3 * self.poll_s + 10 * self.timeout_s
