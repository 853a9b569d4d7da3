"""Tables of simulated spectra, as a lab might collect them on an NIRscan."""

from collections.abc import Sequence

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.axis import to_absorbance
from fermsense.simulator.spectra import NOISE, Material, mash, powder, reflectance, repack

# Clear of the ends of an NIRscan's range, where its lamp and detector are weak.
AXIS = np.arange(920.0, 1681.0, 5.0)
# A little wider than a distillery's charges: lowest, highest, and the lab's error.
CHARGES = {"moisture": (48, 61, 0.25), "acidity": (0.8, 3.0, 0.05), "starch": (14, 27, 0.25)}


def starches(kinds: Sequence[str], samples: int, repacks: int, rng: np.random.Generator) -> Spectra:
    """The kinds take turns, and are named in the column `kind`."""
    names = [kinds[index % len(kinds)] for index in range(samples)]
    labels = [f"{name} {'powder' if name == 'foreign' else 'starch'}" for name in names]
    return _scanned([powder(name, rng) for name in names], {"kind": labels}, repacks, rng)


def mashes(samples: int, repacks: int, rng: np.random.Generator) -> Spectra:
    true = {name: rng.uniform(low, high, samples) for name, (low, high, _) in CHARGES.items()}
    materials = [
        mash(moisture, acidity, starch, rng) for moisture, acidity, starch in zip(*true.values(), strict=True)
    ]
    lab = {name: rng.normal(true[name], error).round(2).tolist() for name, (*_, error) in CHARGES.items()}
    return _scanned(materials, lab, repacks, rng)


def _scanned(
    materials: list[Material],
    columns: dict[str, Sequence[float | str]],
    repacks: int,
    rng: np.random.Generator,
) -> Spectra:
    owners = [index for index in range(len(materials)) for _ in range(repacks)]
    scans = [
        reflectance(repack(materials[each], rng), AXIS, rng, NOISE * rng.uniform(0.5, 3)) for each in owners
    ]
    return Spectra(
        samples=[f"S{each + 1:03}" for each in owners],
        axis=AXIS,
        values=to_absorbance(np.array(scans)).round(6),
        x_unit="nm",
        y_unit="absorbance",
        columns={name: [cells[each] for each in owners] for name, cells in columns.items()},
        simulated=True,
    )
