"""Simulated near-infrared reflectance of starches, a foreign powder and wet mash, from 900 to 1950 nm.

Bands stand where the real ones do. Their heights, and the differences between starches, are invented.
"""

from dataclasses import dataclass, replace

import numpy as np

from fermsense.analysis.arrays import Floats

# Centre in nm, width in nm, and absorbance of the pure constituent.
BANDS = {
    "water": ((970, 30, 0.10), (1190, 42, 0.20), (1450, 52, 1.25), (1790, 60, 0.35), (1935, 48, 1.90)),
    "starch": ((990, 34, 0.04), (1202, 30, 0.14), (1365, 22, 0.07), (1460, 44, 0.30), (1570, 62, 0.30),
               (1775, 50, 0.22), (1930, 40, 0.16)),
    "amylose": ((1215, 18, 0.05), (1535, 26, 0.12), (1700, 22, 0.08)),
    "phosphate": ((1420, 18, 0.5), (1905, 20, 0.6)),
    "lipid": ((930, 14, 0.10), (1210, 16, 0.70), (1392, 14, 0.35), (1725, 15, 1.30), (1762, 14, 0.90)),
    "protein": ((1020, 26, 0.08), (1185, 24, 0.20), (1505, 28, 0.55), (1690, 20, 0.35), (1738, 18, 0.30)),
    "acid": ((1165, 20, 0.50), (1410, 20, 0.60), (1640, 30, 0.70), (1685, 16, 1.10), (1890, 24, 0.80)),
    "husk": ((1220, 30, 0.10), (1490, 40, 0.28), (1590, 50, 0.22), (1680, 20, 0.08), (1820, 45, 0.16)),
    "talc": ((950, 9, 0.05), (1235, 12, 0.04), (1392, 9, 0.45), (1910, 30, 0.10)),
}  # fmt: skip
# Typical amounts, as fractions of the mass.
POWDERS = {
    "potato": {"starch": 0.83, "water": 0.17, "amylose": 0.21, "phosphate": 0.03, "lipid": 0.001},
    "corn": {"starch": 0.87, "water": 0.12, "amylose": 0.27, "lipid": 0.012, "protein": 0.006},
    "cassava": {"starch": 0.87, "water": 0.125, "amylose": 0.15, "phosphate": 0.004, "lipid": 0.002},
    "foreign": {"talc": 0.95, "water": 0.02, "protein": 0.05},
}
# A mmol of lactic acid in 10 g is this share of the mass.
ACID_PER_UNIT = 0.009
# Of one reading, in reflectance.
NOISE = 1e-4


@dataclass(frozen=True)
class Material:
    """One sample as it lies in the cup. Coarser or looser packing lengthens the light's path."""

    amounts: dict[str, float]
    path: float = 1.0
    offset: float = 0.10
    tilt: float = 0.02
    # How much of each amount differs from one repack to the next.
    unevenness: float = 0.002


def powder(kind: str, rng: np.random.Generator) -> Material:
    """One purchase of "potato", "corn" or "cassava" starch, or of a "foreign" mineral powder."""
    amounts = {name: amount * rng.normal(1, 0.04) for name, amount in POWDERS[kind].items()}
    return Material(amounts, path=rng.normal(1, 0.04), offset=rng.normal(0.10, 0.01))


def mash(moisture: float, acidity: float, starch: float, rng: np.random.Generator) -> Material:
    """Wet grain with moisture and starch in per cent, and acidity in mmol/10 g."""
    amounts = {"water": moisture / 100, "starch": starch / 100, "acid": acidity * ACID_PER_UNIT}
    amounts |= {"protein": rng.normal(0.05, 0.004), "lipid": rng.normal(0.015, 0.002)}
    amounts["husk"] = max(1 - sum(amounts.values()), 0.0)
    return Material(amounts, path=rng.normal(1, 0.04), offset=rng.normal(0.25, 0.02), unevenness=0.006)


def repack(material: Material, rng: np.random.Generator) -> Material:
    """The same sample, emptied out and packed again."""
    return replace(
        material,
        amounts={name: each * rng.normal(1, material.unevenness) for name, each in material.amounts.items()},
        path=material.path * rng.normal(1, 0.015),
        offset=material.offset + rng.normal(0, 0.004),
        tilt=material.tilt + rng.normal(0, 0.002),
    )


def reflectance(
    material: Material, wavelengths: Floats, rng: np.random.Generator | None = None, noise: float = NOISE
) -> Floats:
    """The share of light that comes back at each wavelength in nm; with `rng`, also a reading's noise."""
    absorbance = material.offset + material.tilt * (wavelengths - 900) / 1000
    for name, amount in material.amounts.items():
        for centre, width, height in BANDS[name]:
            absorbance += (
                material.path * amount * height * np.exp(-0.5 * ((wavelengths - centre) / width) ** 2)
            )
    clean: Floats = 10.0**-absorbance
    return clean if rng is None else clean + rng.normal(0, noise, len(wavelengths))
