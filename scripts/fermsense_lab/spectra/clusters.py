"""Cluster analysis as in the source: Ward's method on the spectra, which needs no labels."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from sklearn.metrics import silhouette_score

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import squared_distances
from fermsense.errors import InputError
from fermsense_lab.spectra import recipes
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.gates import principal_components
from fermsense_lab.spectra.search import FOLDS

# Ward's method holds the distance between every two samples.
MOST_SAMPLES = 5000
MOST_SUGGESTED = 10
COMPONENTS = 20


@dataclass(frozen=True)
class Clustering:
    """A row per sample. `rows` is its first spectrum, and `shares` the variance that each score explains."""

    samples: list[str]
    rows: Ints
    scores: Floats
    shares: Floats
    tree: Floats

    def cut(self, count: int) -> Ints:
        """Each sample's cluster, numbered from 0 in order of appearance."""
        found = hierarchy.fcluster(self.tree, count, "maxclust")
        _, firsts, clusters = np.unique(found, return_index=True, return_inverse=True)
        numbers: Ints = firsts.argsort().argsort()[clusters]
        return numbers

    def silhouette(self, count: int) -> float:
        """Near 1 for clusters that stand well apart, near 0 for an arbitrary cut."""
        clusters = self.cut(count)
        return (
            float(silhouette_score(self.scores, clusters)) if 0 < clusters.max() < len(clusters) - 1 else 0.0
        )

    def clearest_count(self) -> int:
        return max(range(2, MOST_SUGGESTED + 1), key=self.silhouette)


def cluster(values: Floats, samples: list[str]) -> Clustering:
    """Replicates are averaged first."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(samples))}
    if not 3 <= len(numbers) <= MOST_SAMPLES:
        raise InputError(f"Clustering takes 3 to {MOST_SAMPLES:,} different samples, not {len(numbers):,}.")
    owners = np.array([numbers[name] for name in samples])
    means = _means(_shapes(values), owners)
    centred = means - means.mean(axis=0)
    variances, directions = principal_components(centred, COMPONENTS)
    # A plot needs two components, even of samples that differ in fewer ways.
    missing = max(2 - len(variances), 0)
    scores = np.pad(centred @ directions, [(0, 0), (0, missing)])
    shares = np.pad(variances, (0, missing)) / (centred.var(axis=0).sum() or 1.0)
    firsts = np.unique(owners, return_index=True)[1]
    return Clustering(list(numbers), firsts, scores, shares, hierarchy.ward(scores))


def nearest_cluster_accuracy(examples: Examples, rng: np.random.Generator) -> float:
    """Make as many clusters as classes, each named by its majority. Held-out rows take the nearest."""
    shapes, right = _shapes(examples.values), 0
    for fold in examples.folds(FOLDS, rng):
        known, labels = shapes[~fold], examples.labels[~fold]
        clusters = hierarchy.fcluster(hierarchy.ward(known), len(examples.classes), "maxclust") - 1
        majorities = _means(np.eye(len(examples.classes))[labels], clusters).argmax(axis=1)
        nearest = squared_distances(shapes[fold], _means(known, clusters)).argmin(axis=1)
        right += int((majorities[nearest] == examples.labels[fold]).sum())
    return right / len(examples)


def _shapes(values: Floats) -> Floats:
    return recipes.finest(values.shape[1], "snv").apply(values)


def _means(rows: Floats, owners: Ints) -> Floats:
    sums = np.zeros((owners.max() + 1, rows.shape[1]))
    np.add.at(sums, owners, rows)
    return sums / np.bincount(owners)[:, None]
