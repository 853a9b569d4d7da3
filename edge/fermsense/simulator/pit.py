"""Simulated pit batches as a distillery would record them, with the truth beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import PitBatch, Series
from fermsense.simulator.pit_faults import add_faults
from fermsense.simulator.pit_process import PROBES, STEP_H, YEAR_DAYS, Conditions, Site, ferment

__all__ = ["PROBES", "Kind", "SimulatedBatch", "Site", "draw_conditions", "simulate"]

# "usual" is whatever the site's habits and the season give, mishaps included.
Kind = Literal["usual", "healthy", "overheated", "stalled"]
DEFAULT_SITE = Site()
# 1 January 2023, and how many years a site's records cover.
FIRST_START = 1_672_531_200
RECORD_YEARS = 3
MISHAP_SHARE = 0.04
DAILY_SWING_C = {"top": 0.2, "middle": 0.02, "bottom": 0.0}


@dataclass(frozen=True)
class SimulatedBatch:
    """`batch` is what was recorded. `truth` is each probe's real hourly curve, less its daily swing."""

    batch: PitBatch
    truth: dict[str, Series]
    # For each recorded reading, whether a fault altered it.
    false: dict[str, Mask]
    # The yield before weighing and distilling added their noise: the best possible forecast.
    expected_yield: float


def draw_conditions(
    site: Site, kinds: Sequence[Kind], day_of_year: Floats, rng: np.random.Generator
) -> Conditions:
    """The charges that a site's workers make on the given days, and the luck that each batch has."""
    count = len(kinds)
    usual = np.array([kind == "usual" for kind in kinds])
    mishap, severity = rng.random(count), np.where(usual, rng.uniform(0.4, 1.1, count), 1.0)
    hot = severity * np.where(usual, mishap < MISHAP_SHARE, [kind == "overheated" for kind in kinds])
    weak = severity * np.where(usual, mishap > 1 - MISHAP_SHARE, [kind == "stalled" for kind in kinds])

    def scatter(deviation: float) -> Floats:
        return np.multiply(
            np.where(usual, 1, 0.25),
            np.clip(rng.standard_normal(count), -2.5, 2.5) * deviation,
            dtype=np.float64,
        )

    # Mash cannot be cooled far below the cellar's temperature, so summer charges are warm.
    warmth = 0.3 * usual * (site.ground(day_of_year) - site.ground_mean)
    return Conditions(
        day_of_year=day_of_year,
        moisture=site.usual_moisture + scatter(1.4),
        acidity=site.usual_acidity + scatter(0.22) + 0.4 * weak,
        starch=site.usual_starch + scatter(1.2) + 1.5 * hot,
        charge_temperature=site.usual_temperature + warmth + scatter(1.2) + 7 * hot - 2 * weak,
        daqu_strength=np.exp(scatter(0.12) + 0.3 * hot - 0.9 * weak),
        contamination=np.exp(scatter(0.3)),
        heat_loss=np.exp(scatter(0.1) - 0.3 * hot),
    )


def simulate(
    batches: int | Sequence[Kind],
    seed: int = 0,
    site: Site = DEFAULT_SITE,
    *,
    days: float = 60,
    faults: bool = True,
    day_of_year: float | None = None,
) -> list[SimulatedBatch]:
    """So many usual batches, or one of each kind given: over three years, or all sealed on one day."""
    kinds: Sequence[Kind] = ["usual"] * batches if isinstance(batches, int) else batches
    rng = np.random.default_rng([seed, 0])
    start_days = np.sort(rng.integers(int(RECORD_YEARS * YEAR_DAYS), size=len(kinds))).astype(float)
    if day_of_year is not None:
        start_days[:] = day_of_year
    conditions = draw_conditions(site, kinds, start_days, rng)
    temperatures, yields = ferment(site, conditions, days)
    hours = np.arange(round(24 * days), dtype=float)
    step_hours = STEP_H * np.arange(temperatures.shape[2])
    daily = np.sin(2 * np.pi * hours / 24)

    simulated = []
    for index, start_day in enumerate(start_days.tolist()):
        air = site.ground(start_day + hours / 24) - 2 + 2 * daily
        truth, probes, false = {}, {}, {}
        for probe, layer in zip(PROBES, temperatures[index], strict=True):
            # No two probes agree exactly, or sit at quite the same depth.
            truth[probe] = Series(hours, np.interp(hours, step_hours, layer) + rng.normal(0, 0.1))
            noise = DAILY_SWING_C[probe] * daily + rng.normal(0, site.probe_noise, len(hours))
            read = Series(hours, (truth[probe].temperature + noise).round(2))
            faultless = read, np.zeros(len(hours), dtype=bool)
            probes[probe], false[probe] = add_faults(read, air, rng) if faults else faultless
        start = FIRST_START + 86400 * start_day
        batch = PitBatch(
            name=f"B{index + 1:04}",
            probes=probes,
            charge=_measured_charge(site, conditions, index, rng),
            outcomes={"yield": round(max(0.0, float(yields[index]) + rng.normal(0, site.yield_noise)), 2)},
            start=start,
            end=start + 86400 * days,
            simulated=True,
        )
        simulated.append(SimulatedBatch(batch, truth, false, float(yields[index])))
    return simulated


def _measured_charge(site: Site, true: Conditions, index: int, rng: np.random.Generator) -> dict[str, float]:
    """The charge as the laboratory reports it."""
    values = {
        "moisture": (true.moisture[index], 0.2, 1),
        "acidity": (true.acidity[index], 0.04, 2),
        "starch": (true.starch[index], 0.15, 1),
        "charge_temperature": (true.charge_temperature[index], 0.2, 1),
        "ground_temperature": (site.ground(true.day_of_year[index]), 0.3, 1),
    }
    return {name: round(rng.normal(value, error), digits) for name, (value, error, digits) in values.items()}
