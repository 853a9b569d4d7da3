"""LSSVMs tuned by bats: ours, with a width per feature, and the paper's."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import KernelMachine, kernel_matrix, squared_distances
from fermsense.analysis.reactor.experts import Part, Support
from fermsense_lab.learning.export import standardisation
from fermsense_lab.learning.lssvm import solve
from fermsense_lab.learning.widths import learn_relevance
from fermsense_lab.reactor.bats import ALGORITHMS, Algorithm
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.tuning import Landscape, Tuned, tune, tune_as_published

# Neighbouring samples say much the same, so long records are thinned for the steps that cost n³.
SEARCH_ROWS = 300
SUPPORT_ROWS = 1500
_PAPER_ROWS = 480
_MOST_FEATURES = 32
_LEAST_RELEVANCE = 0.02
# In kernel widths.
_LEAST_REACH = 0.4
_SIGMA_RANGE = (0.7, 2.0)


@dataclass(frozen=True)
class Fitted:
    """An LSSVM, and the searches for its g and σ by both algorithms."""

    part: Part
    searches: dict[Algorithm, Tuned]


def fit_lssvms(examples: Examples, seed: int) -> tuple[list[Part], list[Fitted]]:
    """Three LSSVMs, and the two of them that bats tuned.

    The first takes errors to be independent. The second chooses its widths knowing that errors last within
    a batch. The third also solves for α knowing it, and so follows changes better than levels.
    """
    few, many = examples.thinned(SEARCH_ROWS), examples.thinned(SUPPORT_ROWS)
    lasting_h = float(np.ptp(few.time_h)) / (3 if few.age_h.any() else 100) or 1.0
    centre, spread = standardisation(examples.features)
    tuned = []
    for kinship in (np.zeros((len(few), len(few))), _kinship(few, lasting_h)):
        relevance = learn_relevance((few.features - centre) / spread, few.value, kinship)
        view = _View(_strongest(relevance.weights), centre, spread / relevance.weights)
        landscape = Landscape(view.of(few), few.value, few.groups())
        g_range = (relevance.g / 300, relevance.g * 3)
        searches = {each: tune(landscape, g_range, _SIGMA_RANGE, each, seed) for each in ALGORITHMS}
        part = view.fit(many, searches["iba"].g, searches["iba"].sigma)
        tuned.append(Fitted(replace(part, support=view.support(few)), searches))
    third = view.fit(many, relevance.g, 1.0, relevance.kinship * _kinship(many, lasting_h))
    return [*(each.part for each in tuned), replace(third, support=view.support(few))], tuned


def fit_as_published(examples: Examples, seed: int) -> list[Fitted]:
    """Current readings scaled to [0, 1], one width, and the training error as fitness: by IBA, by BA."""
    examples = examples.thinned(_PAPER_ROWS)
    readings = examples.features[:, :-1]
    span = np.ptp(readings, axis=0)
    view = _View(np.arange(len(span)), readings.min(axis=0), np.where(span > 0, span, 1.0))
    landscape = Landscape(view.of(examples), examples.value)
    searches = {each: tune_as_published(landscape, each, seed) for each in ALGORITHMS}
    return [Fitted(view.fit(examples, tuned.g, tuned.sigma), searches) for tuned in searches.values()]


class _View:
    """Some of the features, centred and scaled."""

    def __init__(self, columns: Ints, centre: Floats, scale: Floats) -> None:
        self.columns, self.centre, self.scale = columns, centre[columns], scale[columns]

    def of(self, examples: Examples) -> Floats:
        return (examples.features[:, self.columns] - self.centre) / self.scale

    def support(self, examples: Examples) -> Support:
        """The kernel is trusted a little further out than one batch usually lies from all the others."""
        points, groups = self.of(examples), examples.groups()
        apart = np.where(groups[:, None] == groups, np.inf, squared_distances(points, points)).min(axis=1)
        reach = max(_LEAST_REACH, 1.25 * float(np.quantile(apart, 0.95)) ** 0.5)
        return Support(points=points / reach, centre=self.centre, scale=self.scale * reach)

    def fit(self, examples: Examples, g: float, sigma: float, lasting: Floats | float = 0.0) -> Part:
        vectors, gamma = self.of(examples), 1 / (2 * sigma**2)
        alpha, bias = solve(
            kernel_matrix("rbf", vectors, vectors, gamma) + lasting, examples.value[:, None], g
        )
        machine = KernelMachine(
            centre=self.centre,
            scale=self.scale,
            kernel="rbf",
            gamma=gamma,
            vectors=vectors,
            weights=alpha,
            bias=bias,
        )
        features, nothing = examples.features[:, self.columns], np.zeros(1)
        margin = np.ptp(features, axis=0) / 4
        low, high = features.min(axis=0) - margin, features.max(axis=0) + margin
        return Part(ages_h=nothing, curve=nothing, columns=self.columns, low=low, high=high, machine=machine)


def _kinship(examples: Examples, lasting_h: float) -> Floats:
    apart_h = np.abs(examples.time_h[:, None] - examples.time_h)
    kinship: Floats = (examples.batch[:, None] == examples.batch) * np.exp(-apart_h / lasting_h)
    return kinship


def _strongest(weights: Floats) -> Ints:
    strongest = np.argsort(-weights)[:_MOST_FEATURES]
    return np.sort(strongest[weights[strongest] >= _LEAST_RELEVANCE * weights.max()])
