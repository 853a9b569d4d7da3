"""The next charge, from how past charges fared in the same season. No curve is used: it comes too late."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2, qmc

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import CHARGE
from fermsense.analysis.machines import kernel_matrix
from fermsense.analysis.pit.model import Z_90, PastCharges
from fermsense.errors import InputError
from fermsense_lab.learning import scores
from fermsense_lab.learning.export import standardisation
from fermsense_lab.learning.held_out import residuals_at
from fermsense_lab.learning.widths import learn_relevance

# What a brewer can set, and to how many decimals.
SETTINGS = {"moisture": 1, "acidity": 2, "starch": 1, "charge_temperature": 1}
GROUND = CHARGE[-1]
YEAR_DAYS = 365.25
# How near a past batch must be to count as of the same season.
SEASON_DAYS, SEASON_C = 30, 2.0
FEWEST_BATCHES = 20
MOST_BATCHES = 600
LEAST_FILLED = 0.6
# Proposals stay among the charges that this share of the season's batches kept to.
FAMILIAR_SHARE = 0.75
ORDINARY_SHARE, TRIMMING_ROUNDS = 0.975, 4
TRIED_CHARGES = 4096
# The best of many tried charges needs more than the usual evidence, in standard deviations.
CAUTION = 2.5
# A gain under this share of the scatter between like batches would never be noticed.
LEAST_GAIN = 0.1

Limits = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Advice:
    """`proposed` equals `current` where no change is worth making, and `reason` then says why."""

    current: dict[str, float]
    proposed: dict[str, float]
    expected: float
    gain: float = 0.0
    # The gain's 90 % interval.
    low: float = 0.0
    high: float = 0.0
    reason: str = ""


def _days_apart(days: Floats, day: float) -> Floats:
    """Within the year, whichever way round is shorter."""
    return np.minimum((days - day) % YEAR_DAYS, (day - days) % YEAR_DAYS)


def _oddness(offsets: Floats, scatter: Floats) -> Floats:
    """Squared Mahalanobis distances."""
    squared: Floats = ((offsets @ np.linalg.inv(scatter)) * offsets).sum(axis=-1)
    return squared


class Response:
    """The outcome as a smooth function of season and charge: an LSSVM read as a Gaussian process."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._centre, scale = standardisation(x)
        relevance = learn_relevance((x - self._centre) / scale, y, np.zeros((len(y), len(y))))
        self._scale, self._level = scale / relevance.weights, y.mean()
        self._x = x
        kernel = self._kernel(x, x)
        self._inverse = np.linalg.inv(kernel + np.eye(len(y)) / relevance.g)
        self._alpha = self._inverse @ (y - self._level)
        self._signal = (y - self._level) @ self._alpha / len(y)
        self.losses = residuals_at(kernel, y, relevance.g) ** 2

    def at(self, row: Floats) -> float:
        return float(self._level + self._kernel(row[None], self._x)[0] @ self._alpha)

    def gains(self, rows: Floats, base: Floats) -> tuple[Floats, Floats]:
        """How much better each row is expected to do than `base`, and that figure's standard deviation."""
        change = self._kernel(rows, self._x) - self._kernel(base[None], self._x)
        prior = 2 - 2 * self._kernel(rows, base[None])[:, 0]
        variance = self._signal * (prior - ((change @ self._inverse) * change).sum(axis=1))
        return change @ self._alpha, np.sqrt(np.maximum(variance, 0))

    def _kernel(self, a: Floats, b: Floats) -> Floats:
        return kernel_matrix("rbf", (a - self._centre) / self._scale, (b - self._centre) / self._scale, 0.5)


class Adviser:
    """The season is the ground's temperature or, where that was not recorded, the date.

    With neither, the charge's temperature is all that shows the season, so it is held too.
    """

    def __init__(self, past: PastCharges) -> None:
        columns = dict(zip(past.names, past.values.T, strict=True)) | {"day": past.start_day}
        recorded = [name for name, values in columns.items() if np.isfinite(values).mean() >= LEAST_FILLED]
        self.season = next((name for name in (GROUND, "day", "charge_temperature") if name in recorded), "")
        self.names = [name for name in SETTINGS if name in recorded and name != self.season]
        if not self.names:
            raise InputError(
                "advice needs the charge's moisture, acidity, starch or temperature for most batches"
            )
        seasons = columns.get(self.season, np.zeros(len(past.outcome)))
        table = np.column_stack([seasons, *(columns[name] for name in self.names), past.outcome])
        whole = np.flatnonzero(np.isfinite(table).all(axis=1))[-MOST_BATCHES:]
        table, self._days = table[whole], past.start_day[whole]
        if len(table) < FEWEST_BATCHES:
            raise InputError(
                f"too few batches for advice: {len(table)} have a whole charge, "
                f"and {FEWEST_BATCHES} are needed"
            )
        self.seasons, self._charges, y = table[:, 0], table[:, 1:-1], table[:, -1]

        terms = self._terms(self.seasons)
        self._response = Response(np.hstack((terms, self._charges)), y)
        self._informative = scores.beats(self._response.losses, Response(terms, y).losses)
        self._habit, self._scatter = self._habits(np.column_stack((np.ones(len(y)), terms)))

    def advise(self, season: float, current: Mapping[str, float], limits: Limits) -> Advice:
        """`current` is the charge otherwise planned; what it omits is the season's usual value."""
        self._check(season, current, limits)
        terms = self._terms(np.array([season]))[0]
        usual = np.append(1, terms) @ self._habit
        low, high = self._box(limits)
        start = self._rounded(usual).clip(low, high)
        start = np.array([current.get(name, value) for name, value in zip(self.names, start, strict=True)])
        base = np.append(terms, start)
        planned, expected = self._named(start), self._response.at(base)
        if not self._informative:
            return Advice(
                planned,
                planned,
                expected,
                reason="within a season, past charges predict the outcome no better than guessing",
            )

        tried = self._familiar(usual, start, low, high)
        gains, deviations = self._response.gains(np.hstack((np.tile(terms, (len(tried), 1)), tried)), base)
        sure = gains - CAUTION * deviations
        if (
            not len(tried)
            or sure.max() <= 0
            or gains[sure.argmax()] < LEAST_GAIN * self._response.losses.mean() ** 0.5
        ):
            return Advice(
                planned, planned, expected, reason="any gain within these limits is within the noise"
            )
        best = int(sure.argmax())
        gain, margin = float(gains[best]), Z_90 * float(deviations[best])
        return Advice(planned, self._named(tried[best]), expected, gain, gain - margin, gain + margin)

    def usual_season(self, day: float) -> tuple[float, str]:
        """The season's temperature on a day since 1970, for a user who gave none, and where it is from."""
        if np.isnan(self._days).all():
            return float(self.seasons[-1]), "the last batch's"
        near = _days_apart(self._days, day) <= SEASON_DAYS
        if not near.any():
            raise InputError(
                f"no past batch was charged at this time of year; give --current {self.season}=VALUE"
            )
        return round(float(np.median(self.seasons[near])), 1), "usual for the date"

    def _terms(self, seasons: Floats) -> Floats:
        if self.season != "day":
            return seasons[:, None]
        angles = 2 * np.pi * seasons / YEAR_DAYS
        return np.column_stack((np.sin(angles), np.cos(angles)))

    def _habits(self, design: Floats) -> tuple[Floats, Floats]:
        """How the usual charge follows the season, and how charges scatter about it, mishaps apart."""
        rounding = np.diag([10.0 ** -SETTINGS[name] for name in self.names]) ** 2
        ordinary = np.ones(len(design), dtype=bool)
        for _ in range(TRIMMING_ROUNDS):
            habit: Floats = np.linalg.lstsq(design[ordinary], self._charges[ordinary], rcond=None)[0].astype(
                float
            )
            offsets = self._charges - design @ habit
            scatter = np.cov(offsets[ordinary].T) + rounding
            ordinary = _oddness(offsets, scatter) <= chi2.ppf(ORDINARY_SHARE, len(self.names))
        return habit, scatter

    def _check(self, season: float, current: Mapping[str, float], limits: Limits) -> None:
        if unknown := (current.keys() | limits.keys()) - {*self.names, self.season}:
            raise InputError(
                f"the records hold too little of {min(unknown)}; advice covers {', '.join(self.names)}"
            )
        if self.season == "day" and _days_apart(self.seasons, season).min() > SEASON_DAYS:
            raise InputError(
                "no past batch was charged at this time of year, so the records cannot advise on it"
            )
        if self.season != "day" and not np.abs(self.seasons - season).min() <= SEASON_C:
            raise InputError(
                f"no past batch had a {self.season} near {season:g}, so the records cannot advise on it"
            )
        for name, values in zip(self.names, self._charges.T, strict=True):
            past = f"past charges ran from {values.min():g} to {values.max():g}"
            low, high = limits.get(name, (-np.inf, np.inf))
            if low > values.max() or high < values.min():
                raise InputError(f"--limit {name} leaves nothing to choose from: {past}")
            if name in current and not values.min() <= current[name] <= values.max():
                raise InputError(f"--current {name}={current[name]:g} is beyond the records: {past}")
            if name in current and not low <= current[name] <= high:
                raise InputError(f"--current {name}={current[name]:g} is outside your --limit for it")

    def _box(self, limits: Limits) -> tuple[Floats, Floats]:
        low, high = np.transpose([limits.get(name, (-np.inf, np.inf)) for name in self.names])
        return np.maximum(low, self._charges.min(axis=0)), np.minimum(high, self._charges.max(axis=0))

    def _familiar(self, usual: Floats, start: Floats, low: Floats, high: Floats) -> Floats:
        """Charges within the limits that are no stranger than the season's own, or than the planned one."""
        reach = max(chi2.ppf(FAMILIAR_SHARE, len(usual)), float(_oddness(start - usual, self._scatter)))
        spread = np.sqrt(reach * np.diag(self._scatter))
        offsets = spread * (2 * qmc.Sobol(len(usual), scramble=False).random(TRIED_CHARGES) - 1)
        tried = self._rounded(usual + offsets).clip(low, high)
        return tried[_oddness(tried - usual, self._scatter) <= reach]

    def _rounded(self, charges: Floats) -> Floats:
        factors = np.array([10.0 ** SETTINGS[name] for name in self.names])
        rounded: Floats = np.round(charges * factors) / factors
        return rounded

    def _named(self, charge: Floats) -> dict[str, float]:
        return dict(zip(self.names, charge.tolist(), strict=True))
