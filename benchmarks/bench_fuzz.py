"""Fuzzing the parsers.

Each parser gets seeded mutations of sound inputs: changed bytes, retyped cells, or altered fields with their
checksums mended, so that they reach past the first check. Commands go to a real node, and a model that loads
must also predict. A fault is any exception but a refusal, a numerical warning, five CPU seconds on one input,
or a leap of 256 MiB. The share accepted shows that the inputs are not all turned away at the door. The
mutations are not guided by coverage.
"""

from benchmarks.figures import Figure
from tests.fuzz.campaign import PARSERS, run

SEED = 2027


def measure():
    tallies = []
    for name, parser in PARSERS.items():
        tallies.append(tally := run(name, parser.inputs, SEED))
        accepted = tally.accepted / tally.inputs
        yield Figure(f"{name}: faults in {tally.inputs:,} inputs, {accepted:.0%} accepted", len(tally.faults))
    inputs, faults = sum(each.inputs for each in tallies), sum(len(each.faults) for each in tallies)
    yield Figure(f"**Faults in all {inputs:,} inputs**", faults, target="none", met=not faults)
    yield Figure("The slowest input", max(each.slowest_s for each in tallies), "CPU s")
