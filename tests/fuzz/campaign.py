"""Feeds a parser its inputs, and notes each crash, hang, warning or leap in memory.

`python -m tests.fuzz.campaign [SHARE [SEED [NAME...]]]` runs a share of the whole, and shows each fault.
"""

import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fermsense.errors import InputError, InstrumentError
from tests.fuzz import commands, configuration, files, frames, models

HANG_S = 5.0
LEAP_MIB = 256


class Parser(NamedTuple):
    """`prepare(folder)` is a context that gives `make(rng) -> input` and `parse(input) -> accepted`."""

    prepare: Callable
    inputs: int
    refusal: type | tuple = InputError


PARSERS = {
    "Modbus replies": Parser(frames.modbus, 220_000, ()),
    "XBee and NCD frames": Parser(frames.ncd, 220_000, ()),
    "NIRscan frames": Parser(frames.nirscan_frames, 200_000, ()),
    "NIRscan scans": Parser(frames.nirscan_scans, 50_000),
    "NIRscan conversations": Parser(frames.nirscan_conversations, 4_000, InstrumentError),
    "NIRONE lines": Parser(frames.nirone_lines, 100_000, InstrumentError),
    "NIRONE conversations": Parser(frames.nirone_conversations, 4_000, InstrumentError),
    "times": Parser(files.times, 100_000),
    "tables": Parser(files.tables, 20_000),
    "workbooks": Parser(files.workbooks, 1_000),
    "JCAMP-DX": Parser(files.jcamp, 15_000),
    "SPC": Parser(files.spc, 10_000),
    "OPUS": Parser(files.opus, 5_000),
    "Ocean and NIRscan exports": Parser(files.exports, 5_000),
    ".npz models": Parser(models.plain, 3_000),
    ".tflite models": Parser(models.lite, 1_900),
    "commands as JSON": Parser(commands.plain, 15_000, ()),
    "signed commands": Parser(commands.signed, 12_000, ()),
    "configurations": Parser(configuration.configurations, 15_000),
}


@dataclass
class Tally:
    inputs: int = 0
    accepted: int = 0
    cpu_s: float = 0.0
    slowest_s: float = 0.0
    # The first input and the traceback for each line that failed.
    faults: dict[str, str] = field(default_factory=dict)


class Fault(BaseException):
    """No `except Exception` in the product can hide it."""


def run(name, count, seed=0):
    parser, tally, rng = PARSERS[name], Tally(count), random.Random(f"{seed} {name}")
    started = time.process_time()
    with ExitStack() as stack:
        make, parse = stack.enter_context(
            parser.prepare(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        )
        logged = stack.enter_context(_watching())
        for _ in range(count):
            given, before, peak = make(rng), time.process_time(), peak_mib()
            try:
                tally.accepted += _attempt(parse, given, parser.refusal)
                if logged:
                    raise logged.pop()
                if peak_mib() > peak + LEAP_MIB:
                    raise Fault(f"took over {LEAP_MIB} MiB")
            except (Exception, Fault) as error:
                logged.clear()
                tally.faults.setdefault(_place(error), f"{given!r:.1500}\n{traceback.format_exc(-6)[-2500:]}")
            tally.slowest_s = max(tally.slowest_s, time.process_time() - before)
    tally.cpu_s = time.process_time() - started
    return tally


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _attempt(parse, given, refusal):
    signal.setitimer(signal.ITIMER_PROF, HANG_S)
    try:
        return bool(parse(given))
    except refusal as error:
        cause = error
        while cause := cause.__cause__ or cause.__context__:
            if isinstance(cause, MemoryError):
                raise Fault("was refused only for want of memory") from error
        return False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _place(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {frame.filename}:{frame.lineno}"


@contextmanager
def _watching():
    """Arms the limits, and gives the list of exceptions that the product catches and logs."""

    def hung(*_):
        raise Fault(f"ran for over {HANG_S} CPU seconds")

    logged, logger = [], logging.getLogger("fermsense")
    handler = logging.Handler()
    handler.emit = lambda record: record.exc_info and logged.append(record.exc_info[1])
    limits = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="error", category=RuntimeWarning))
        stack.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, hung))
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, handler)
        if limits[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30, limits[1]))
            stack.callback(resource.setrlimit, resource.RLIMIT_AS, limits)
        yield logged


def main(share="1", seed="0", *names):
    for name, parser in PARSERS.items():
        if not names or any(each in name for each in names):
            tally = run(name, round(float(share) * parser.inputs), int(seed))
            print(f"{name}: {tally.accepted} of {tally.inputs} accepted in {tally.cpu_s:.1f} s", flush=True)
            for place, report in tally.faults.items():
                print(f"--- {place}\n{report}")


if __name__ == "__main__":
    main(*sys.argv[1:])
