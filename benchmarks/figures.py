"""What a benchmark reports."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# A small process starts the command, because a child's peak memory is never below its parent's.
_METERED = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)"""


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


def command_cost(program, *arguments, cwd=None, stdout=subprocess.DEVNULL):
    """The CPU seconds and peak MiB of a run of `fermsense` or `fermsense-lab`."""
    command = [sys.executable, "-c", _METERED, Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    return [float(each) for each in done.stderr.split()[-2:]]
