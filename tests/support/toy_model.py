"""A small model of no real station, built with NumPy alone."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Ints
from fermsense.analysis.machines import Average, KernelMachine, LinearMachine, Machine
from fermsense.analysis.model import Card, Model

KERNELS = ["linear", "poly", "rbf", "sigmoid"]


class Stage(Struct, frozen=True):
    machine: Machine
    columns: Ints | None = None


class ToyModel(Model, kw_only=True):
    station = "toy"

    stages: dict[int, Stage]

    def raw_outputs(self, inputs):
        return np.hstack([stage.machine.decide(inputs) for stage in self.stages.values()])


def kernel_machine(kernel, outputs=1, seed=0, **changes):
    random = np.random.default_rng(seed)
    fields = {
        "centre": random.normal(size=4),
        "scale": random.uniform(1, 2, 4),
        "vectors": random.normal(size=(30, 4)),
        "weights": random.normal(size=(30, outputs)),
        "bias": random.normal(size=outputs),
        "gamma": 0.2,
        "coef0": -0.5,
    }
    return KernelMachine(kernel=kernel, **fields | changes)


def toy_model(*machines, **card):
    """By default it holds every kind of machine."""
    line = LinearMachine(centre=np.ones(4), scale=np.full(4, 2.0), weights=np.eye(4, 1), bias=np.ones(1))
    average = Average(members=(line, kernel_machine("rbf", seed=1)), weights=np.array([0.25, 0.75]))
    machines = machines or (average, *(kernel_machine(kernel, outputs=3) for kernel in KERNELS))
    return ToyModel(
        card=Card(target="出酒率", **card),
        check_inputs=np.random.default_rng(2).normal(size=(3, 4)),
        stages={day: Stage(machine, np.arange(4)) for day, machine in enumerate(machines)},
    )
