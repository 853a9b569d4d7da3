"""What a benchmark reports."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One row of docs/benchmarks.md. `what` says "simulated" wherever the data is."""

    what: str
    ours: float
    unit: str = ""
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""
    met: bool | None = None


def cpu_seconds(work, *arguments, **options):
    """The CPU time that a call takes, and what it returns."""
    start = time.process_time()
    returned = work(*arguments, **options)
    return time.process_time() - start, returned
