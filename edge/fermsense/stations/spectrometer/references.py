"""The white, dark and check scans in force for each instrument, known by its serial number."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from fermsense.clock import HOUR
from fermsense.stations.context import Context
from fermsense.stations.spectrometer.records import Refusal, Scan, StoredScan
from fermsense.times import iso

ReferenceRole: TypeAlias = Literal["white", "dark"]
_HOW = {"white": "Put the white tile on the window", "dark": "Cover the window"}


class Calibration(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Scans by id."""

    white: str = ""
    dark: str = ""
    standard: str = ""
    check: str = ""
    # The level of the brightest white with this lamp.
    best_white: float = 0.0
    # What the latest check found, if it failed.
    drift: str = ""


class ReferenceState(Struct, frozen=True, omit_defaults=True):
    status: Literal["valid", "expired", "missing"]
    taken: str | None = None
    expires: str | None = None


class CheckState(Struct, frozen=True, omit_defaults=True):
    time: str
    passed: bool
    drift: str = ""


class References:
    def __init__(
        self, context: Context, serial: str, roles: tuple[ReferenceRole, ...], lasts_h: float
    ) -> None:
        self.serial = serial
        self.roles = roles
        self._context = context
        self._lasts_s = lasts_h * HOUR
        self._key = f"calibration/{serial}"
        self.calibration = context.store.meta.get(self._key, Calibration) or Calibration()
        self._scans = {
            role: stored
            for role in (*roles, "standard", "check")
            if (stored := context.store.records.get(StoredScan, None, getattr(self.calibration, role)))
        }

    def scan(self, role: str) -> Scan | None:
        return self._scans[role].scan if role in self._scans else None

    def save(self, **changes: str | float) -> None:
        self._context.store.meta.set(self._key, replace(self.calibration, **changes))

    def state(self, role: ReferenceRole, now: float) -> ReferenceState:
        if role not in self._scans:
            return ReferenceState("missing")
        clock, taken = self._context.clock, self._scans[role].time
        # After a restart with no clock, nobody knows how long the node was off.
        of_known_age = taken <= clock.now() + HOUR and (clock.trusted or taken >= clock.boot_time)
        valid = of_known_age and now < taken + self._lasts_s
        expires = iso(taken + self._lasts_s) if of_known_age else None
        return ReferenceState("valid" if valid else "expired", iso(taken), expires)

    def check_state(self) -> CheckState | None:
        check, drift = self._scans.get("check"), self.calibration.drift
        return CheckState(iso(check.time), not drift, drift) if check else None

    def lacking(self, role: str, now: float, scan: Scan | None = None) -> Refusal | None:
        """The reference that must be taken before a scan of this role, or before this very scan can count."""
        for needed in self.roles:
            if needed == role:
                break
            status, reference = self.state(needed, now).status, self.scan(needed)
            if reference is None:
                why = f"There is no {needed} reference for this instrument"
            elif status == "expired":
                why = f"The {needed} reference has expired"
            elif scan and not scan.comparable_with(reference):
                why = f"The instrument's settings have changed since the {needed} reference"
            else:
                continue
            remedy = f"{_HOW[needed]} and run `fermsense scan {needed}`"
            return Refusal("needs_white" if needed == "white" else "needs_dark", f"{why}. {remedy}.")
        return None
