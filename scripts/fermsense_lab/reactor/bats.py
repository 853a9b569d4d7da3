"""The bat algorithm (BA) and Zhu et al.'s improved one (IBA). All bats of an iteration move at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fermsense.analysis.arrays import Floats, Mask

Algorithm = Literal["iba", "ba"]
ALGORITHMS: tuple[Algorithm, ...] = ("iba", "ba")
# Positions, (bats, dimensions), to a fitness each. Lower is better.
Fitness = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Settings:
    """The paper's values, with its symbols."""

    bats: int = 50
    iterations: int = 300
    good_enough: float = -np.inf  # ε
    frequency: tuple[float, float] = (0.0, 10.0)  # f
    loudness: float = 0.5  # A
    loudness_decay: float = 0.95  # β
    pulse_rate: float = 0.5  # R0
    pulse_growth: float = 0.9  # γ
    sociability: float = 0.6  # τ
    inertia: tuple[float, float] = (0.2, 0.9)  # q
    mutation: float = 1.0  # F0


@dataclass(frozen=True)
class Found:
    """The best position, and the best fitness before the first iteration and after each."""

    position: Floats
    convergence: Floats


class _Bats:
    """The plain algorithm."""

    def __init__(self, fitness: Fitness, low: Floats, high: Floats, settings: Settings, seed: int) -> None:
        self.fitness, self.low, self.high, self.settings = fitness, low, high, settings
        self.random = np.random.default_rng(seed)
        self.positions = self.random.uniform(low, high, (settings.bats, len(low)))
        self.velocities = np.zeros_like(self.positions)
        self.loudness = np.full(settings.bats, settings.loudness)
        self.pulse_rates = np.full(settings.bats, settings.pulse_rate)
        self.scores = np.array(fitness(self.positions))
        self.best, self.best_score = self.positions[self.scores.argmin()].copy(), float(self.scores.min())

    def fly(self, iteration: int) -> None:
        settings, count = self.settings, self.settings.bats
        self.velocities = self.steer(self.random.uniform(*settings.frequency, (count, 1)), iteration)
        good = self.positions[np.argsort(self.scores, kind="stable")[: max(count // 2, 3)]]
        local = self.random.random(count) > self.pulse_rates
        tried = np.where(local[:, None], self.search_near(good, iteration), self.positions + self.velocities)
        tried = np.clip(tried, self.low, self.high)
        scores = self.fitness(tried)

        moved = (scores < self.scores) & self.accepts(self.random.random(count))
        self.positions[moved], self.scores[moved] = tried[moved], scores[moved]
        self.loudness[moved] *= settings.loudness_decay
        self.pulse_rates[moved] = settings.pulse_rate * (1 - np.exp(-settings.pulse_growth * iteration))
        if scores.min() < self.best_score:
            self.best, self.best_score = tried[scores.argmin()], float(scores.min())

    def steer(self, frequency: Floats, iteration: int) -> Floats:
        velocities: Floats = self.velocities + frequency * (self.positions - self.best)
        return velocities

    def search_near(self, good: Floats, iteration: int) -> Floats:
        chosen = good[self.random.integers(len(good), size=self.settings.bats)]
        return chosen + self.random.uniform(-1, 1, chosen.shape) * float(self.loudness.mean())

    def accepts(self, draws: Floats) -> Mask:
        return draws < self.loudness


class _ImprovedBats(_Bats):
    """Adds falling inertia, a pull towards a random bat, and differential evolution's mutation."""

    def steer(self, frequency: Floats, iteration: int) -> Floats:
        settings = self.settings
        remaining = 1 - iteration / settings.iterations
        inertia = settings.inertia[0] + (settings.inertia[1] - settings.inertia[0]) * remaining
        to_other = settings.sociability * remaining
        others = self.positions[self.random.integers(settings.bats, size=settings.bats)]
        pull = (1 - to_other) * (self.best - self.positions) + to_other * (others - self.positions)
        velocities: Floats = inertia * self.velocities + frequency * pull
        return velocities

    def search_near(self, good: Floats, iteration: int) -> Floats:
        last = self.settings.iterations
        scale = self.settings.mutation * 2 ** np.exp(1 - last / (last - iteration + 1))
        base, first, second = good[self.random.random((len(good), self.settings.bats)).argsort(axis=0)[:3]]
        mutants: Floats = base + scale * (first - second)
        return mutants

    def accepts(self, draws: Floats) -> Mask:
        """The paper's text turns the standard test round."""
        return draws > self.loudness


def minimise(
    fitness: Fitness,
    low: Floats,
    high: Floats,
    algorithm: Algorithm = "iba",
    settings: Settings | None = None,
    seed: int = 0,
) -> Found:
    """Search the box from `low` to `high`. The same seed gives the same flight."""
    settings = settings or Settings()
    swarm = (_ImprovedBats if algorithm == "iba" else _Bats)(fitness, low, high, settings, seed)
    convergence = [swarm.best_score]
    for iteration in range(1, settings.iterations + 1):
        if swarm.best_score <= settings.good_enough:
            break
        swarm.fly(iteration)
        convergence.append(swarm.best_score)
    return Found(swarm.best, np.array(convergence))
