"""A heat and mass balance of a sealed baijiu pit in three layers, for many batches at once.

Daqu enzymes turn starch to sugar. Yeast turns sugar to ethanol, and bacteria turn it to acid, which slows
everything. Both give off heat, which leaks to the cellar and the ground; heat kills yeast and suits bacteria.
Amounts are per cent of the mash and rates are per day. The constants give the trade's typical curves and
yields; they were not fitted to a real pit.
"""

from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats

PROBES = ("top", "middle", "bottom")
STEP_H = 3
YEAR_DAYS = 365.25
# Kilograms of spirit at 65 % vol from a kilogram of fermented starch, and grain's share of starch.
SPIRIT_PER_STARCH = 0.89
STARCH_IN_GRAIN = 0.62
# Starch that the reused mash brings to every charge.
CARRIED_STARCH = 6.5


@dataclass(frozen=True)
class Site:
    """What differs between distilleries: climate, pits, microbes and habits."""

    ground_mean: float = 17.0
    ground_swing: float = 7.0
    cooling_days: float = 55.0
    heat_per_starch: float = 1.9
    yeast_growth: float = 0.85
    yeast_limit_c: float = 33.0
    best_moisture: float = 55.0
    usual_moisture: float = 54.0
    usual_acidity: float = 1.8
    usual_starch: float = 20.5
    usual_temperature: float = 20.0
    # Standard deviation of what weighing and distilling add to a yield: no model can do better.
    yield_noise: float = 0.6
    probe_noise: float = 0.07

    @classmethod
    def random(cls, seed: int) -> "Site":
        """Another distillery."""
        uniform = np.random.default_rng([seed, 1]).uniform
        return cls(
            ground_mean=uniform(15, 19),
            ground_swing=uniform(5, 9),
            cooling_days=uniform(42, 70),
            heat_per_starch=uniform(1.75, 2.05),
            yeast_growth=uniform(0.7, 1.0),
            yeast_limit_c=uniform(32, 34),
            best_moisture=uniform(53.5, 56),
            usual_moisture=uniform(53, 56),
            usual_acidity=uniform(1.6, 2.0),
            usual_starch=uniform(19.5, 21.5),
            usual_temperature=uniform(19, 21),
            yield_noise=uniform(0.5, 0.7),
            probe_noise=uniform(0.04, 0.12),
        )

    def ground(self, day_of_year: Floats) -> Floats:
        """The ground's temperature, warmest at the end of July."""
        return self.ground_mean + self.ground_swing * np.cos(2 * np.pi * (day_of_year - 210) / YEAR_DAYS)


@dataclass(frozen=True)
class Conditions:
    """A value per batch of all that decides its course. The last three, around 1, are never measured."""

    day_of_year: Floats
    moisture: Floats
    acidity: Floats
    starch: Floats
    charge_temperature: Floats
    daqu_strength: Floats
    contamination: Floats
    heat_loss: Floats


def ferment(site: Site, conditions: Conditions, days: float = 60) -> tuple[Floats, Floats]:
    """Temperatures by (batch, probe, step of `STEP_H` hours), and each batch's yield without noise."""
    step = STEP_H / 24
    layers = np.ones((len(PROBES), 1))
    # Water drains downwards, and the top lies under a thin seal of mud.
    moisture = conditions.moisture + np.array([[-1.0], [0.0], [1.5]])
    to_ground = np.array([[0.3], [0.75], [1.5]]) * conditions.heat_loss / site.cooling_days
    to_air = np.array([[1.0], [0.0], [0.0]]) * conditions.heat_loss / site.cooling_days
    between_layers = 0.02 * np.array([[-1, 1, 0], [1, -2, 1], [0, 1, -1]])
    wetness = np.exp(-(((moisture - site.best_moisture) / 7) ** 2))
    heating = site.heat_per_starch * (1 - 0.012 * (moisture - 54))
    souring = 0.012 * conditions.contamination * np.exp(0.1 * (moisture - 54))

    temperature = layers * conditions.charge_temperature
    starch, acidity = layers * conditions.starch, layers * conditions.acidity
    enzyme = wetness * conditions.daqu_strength**0.5
    yeast = layers * 0.08 * conditions.daqu_strength
    sugar, ethanol = np.full_like(starch, 0.3), np.zeros_like(starch)

    history = [temperature]
    for day in np.arange(0, days, step):
        pace = np.exp(0.05 * (temperature - 28))
        comfort = 1 / (1 + (acidity / 3.0) ** 4)
        stress = np.exp(np.minimum(0.4 * (temperature - site.yeast_limit_c), 4))
        released = step * 0.115 * enzyme * pace * comfort * (starch - 5) / (1 + sugar / 3)
        fermented = step * 2.0 * yeast * pace * comfort * sugar / (0.8 + sugar)
        soured = step * souring * pace**2 * sugar / (0.8 + sugar) * (1 + 3 * stress / (1 + stress))
        growth = (
            site.yeast_growth * conditions.daqu_strength * pace * comfort * (1 - yeast) * np.exp(-day / 12)
        )

        yeast = yeast * np.exp(step * (growth - 0.05 * stress - 0.004 * ethanol))
        enzyme = enzyme * np.exp(-step * 0.062 * pace**2)
        starch = starch - released
        sugar = sugar + released - fermented - soured
        ethanol = ethanol + fermented
        acidity = acidity + 1.1 * soured

        ground = site.ground(conditions.day_of_year + day)
        air = 1.3 * site.ground(conditions.day_of_year + day + 15) - 0.3 * site.ground_mean
        lost = to_ground * (temperature - ground) + to_air * (temperature - air)
        temperature = temperature + heating * (fermented + 0.5 * soured)
        temperature = temperature + step * (between_layers @ temperature - lost)
        history.append(temperature)

    grain = (conditions.starch - CARRIED_STARCH) / STARCH_IN_GRAIN
    return np.array(history).T, 100 * SPIRIT_PER_STARCH * ethanol.mean(axis=0) / grain
