"""Simulated batches as the table that `train reactor` reads."""

from collections.abc import Iterable, Iterator

from fermsense.simulator.reactor import INPUTS, LAB_EVERY_H, TARGET, simulate

HEADER = ("batch", "time_h", *INPUTS, TARGET, "simulated")


def rows(seeds: Iterable[int], every_min: int) -> Iterator[tuple[float | str | None, ...]]:
    for seed in seeds:
        culture = simulate(seed)
        for minute, time_h in enumerate(culture.time_h.tolist()):
            sampled = minute % (60 * LAB_EVERY_H) == 0
            if sampled or minute % every_min == 0:
                readings = (float(f"{culture.inputs[name][minute]:.5g}") for name in INPUTS)
                yield (
                    f"R{seed:03}",
                    round(time_h, 6),
                    *readings,
                    culture.lab_value(time_h) if sampled else None,
                    1,
                )
