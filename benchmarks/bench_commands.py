"""The commands, at the usual size and at ten times it.

All data is simulated. The usual files hold 100 pit batches, 12 reactor batches, 200 spectra, and a site sheet
of 100 pits on 10 nodes. The usual node is the `page` section's, with its daemon stopped; ten times it has ten
times the pits and records, and as many polls. Each command runs once in a process of its own, start-up
included, so a ratio far below ten says that start-up is most of it. A row gives CPU time at ten times the
size against the usual size, and its name gives the peak memory at both.
"""

import shlex
import tempfile
from pathlib import Path

from benchmarks.bench_page import build
from benchmarks.figures import Figure, command_cost
from tests.support.waiting import free_port

PITS = "site/curves.csv --batches site/batches.csv"
# Each name is the start of its command.
COMMANDS = {
    "fermsense-lab simulate pit": "site --batches {pit_batches}",
    "fermsense-lab simulate reactor": "--batches {cultures} > cultures.csv",
    "fermsense-lab simulate spectra": "mash --samples {spectra} > mash.csv",
    "fermsense clean": PITS,
    "fermsense describe": PITS,
    "fermsense convert": "mash.csv",
    "fermsense-lab train pit": f"{PITS} --target yield -o pit.npz",
    "fermsense-lab train reactor": "cultures.csv --target cells_g_l -o reactor.npz",
    "fermsense-lab train spectra": "mash.csv --target moisture -o spectra.npz",
    "fermsense predict pit.npz": PITS,
    "fermsense predict reactor.npz": "cultures.csv",
    "fermsense predict spectra.npz": "mash.csv",
    "fermsense-lab evaluate pit.npz": PITS,
    "fermsense-lab evaluate reactor.npz": "cultures.csv",
    "fermsense-lab evaluate spectra.npz": "mash.csv",
    "fermsense-lab advise": "pit.npz --ground-temperature 15",
    "fermsense-lab cluster": "mash.csv",
    "fermsense-lab export": "spectra.npz --tflite",
    "fermsense-lab provision": "sheet.csv --wheels wheels",
    "fermsense batch list": "",
    "fermsense batch end": "P0",
    "fermsense batch start": "P0",
    "fermsense lab list": "",
    "fermsense scan list": "",
    "fermsense export curves": "",
    "fermsense export batches": "",
    "fermsense export reactor": "",
    "fermsense export spectra": "",
    "fermsense export alarms": "",
    "fermsense backup": "copy.db",
    "fermsense restore": "copy.db",
}


def run(folder, command):
    """CPU seconds and peak MiB."""
    words, _, target = command.partition(" > ")
    with (folder / (target or "output")).open("w") as output:
        return command_cost(*shlex.split(words), cwd=folder, stdout=output)


def prepare(folder, scale):
    build(folder, scale, free_port())
    (folder / "wheels").mkdir()
    (folder / "wheels/fermsense-0-py3-none-any.whl").touch()
    rows = (f"n{n // 10},P{n},rack{n},r4dcb08,/dev/ttyUSB0,{n % 10 + 1},t0" for n in range(100 * scale))
    (folder / "sheet.csv").write_text("\n".join(["node,pit,instrument,device,port,unit,top", *rows]))
    return {"pit_batches": 100 * scale, "cultures": 12 * scale, "spectra": 200 * scale}


def measure():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folders = {scale: Path(scratch) / str(scale) for scale in (1, 10)}
        sizes = {scale: prepare(folder, scale) for scale, folder in folders.items()}
        for name, rest in COMMANDS.items():
            usual, large = (run(folders[scale], f"{name} {rest}".format(**sizes[scale])) for scale in folders)
            in_step = all(ours < 13 * tenth for ours, tenth in zip(large, usual, strict=True))
            what = f"`{name}`, {usual[1]:.0f} to {large[1]:,.0f} MiB"
            yield Figure(what, large[0], "s", usual[0], "usual size", "ratios under 13", in_step)
