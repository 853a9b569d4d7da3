"""Reading users' files.

Simulated logs of 200 batches (3 probes, hourly for 60 days: 864,000 rows) and of ten times as many, and
simulated tables of 500 and 5,000 spectra of 700 points. Each is read in a process of its own, after imports;
memory is that process's peak. The plain loop is what anyone would write for a file known to be clean:
`csv.DictReader` into lists, judging no encoding, separator, header, decimal mark or fault.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, cpu_seconds
from fermsense.files.pits import read_pit_batches
from fermsense.files.spectra import read_spectra

HOURS, PROBES, POINTS = 1440, ("top", "middle", "bottom"), 700


def write_curves(path, batches, times, header="batch,probe,time_h,temperature", encoding="utf-8"):
    rng = np.random.default_rng(0)
    with path.open("w", encoding=encoding) as file:
        file.write(f"{header}\n")
        for batch in range(batches):
            for probe in PROBES:
                readings = zip(times(batch), rng.integers(1800, 3500, HOURS).tolist(), strict=True)
                file.write("".join(f"B{batch},{probe},{time},{value / 100}\n" for time, value in readings))


def write_hours(path, batches):
    write_curves(path, batches, lambda _: range(HOURS))


def write_stamps(path, batches):
    first = datetime.fromisoformat("2024-01-01")
    moments = (first + timedelta(hours=hour) for hour in range(120 * batches + HOURS))
    stamps = [f"{each.year}/{each.month}/{each.day} {each.hour}:00" for each in moments]
    write_curves(path, batches, lambda batch: stamps[120 * batch :][:HOURS], "批次,探头,时间,温度(℃)", "gbk")


def write_spectra(path, count):
    values = np.c_[np.arange(count), np.random.default_rng(0).random((count, POINTS))]
    header = ",".join(["sample", *map(str, range(1100, 1100 + 2 * POINTS, 2))])
    np.savetxt(path, values, "%.6g", ",", header=header, comments="")


def plain_curves(path):
    curves = defaultdict(list)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            curves[row["batch"], row["probe"]].append((float(row["time_h"]), float(row["temperature"])))
    return {key: np.array(sorted(readings)) for key, readings in curves.items()}


def in_own_process(reader, path):
    """CPU seconds and peak MiB."""
    command = [sys.executable, "-m", __name__, reader.__name__, str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        write_hours(path, 200)
        what = "200 simulated batches"
        (seconds, mib), plain = in_own_process(read_pit_batches, path), in_own_process(plain_curves, path)
        yield Figure(f"{what}, CPU", seconds, "s", plain[0], "plain loop", "under 3 s", seconds < 3)
        yield Figure(f"{what}, memory", mib, "MiB", plain[1], "plain loop")
        write_hours(path, 2000)
        yield from tenfold("2,000 simulated batches", in_own_process(read_pit_batches, path), (seconds, mib))
        write_stamps(path, 200)
        yield Figure(f"{what} in GBK with time stamps, CPU", in_own_process(read_pit_batches, path)[0], "s")
        write_spectra(path, 500)
        usual = in_own_process(read_spectra, path)
        write_spectra(path, 5000)
        yield from tenfold("5,000 simulated spectra", in_own_process(read_spectra, path), usual)


def tenfold(what, large, usual):
    for name, unit, ours, tenth in zip(("CPU", "memory"), ("s", "MiB"), large, usual, strict=True):
        yield Figure(
            f"{what}, {name}", ours, unit, tenth, "a tenth as many", "ratio under 13", ours < 13 * tenth
        )


def peak_mib():
    """Unlike `getrusage`, this starts afresh in a new program."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


if __name__ == "__main__":
    print(json.dumps([cpu_seconds(globals()[sys.argv[1]], Path(sys.argv[2]))[0], peak_mib()]))
