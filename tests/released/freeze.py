"""`python -m tests.released.freeze` keeps what this version stores, with what it reads back from it.

Run it once for a release. The data is simulated.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from fermsense import __version__
from fermsense.commands import DeployModel
from fermsense.exports import TABLES
from fermsense.simulator import optics, spectra
from fermsense_lab.fleet.archive import Archive
from fermsense_lab.fleet.database import Database
from tests.fleet.helpers import messages_of
from tests.support.benches import view_of
from tests.web.plant import HOT, plant

MODELS = """
fermsense-lab simulate pit site --batches 24
fermsense-lab train pit site/curves.csv --batches site/batches.csv --target yield --grades 2 -o pit.npz
fermsense-lab simulate pit . --batches 1 --seed 1
fermsense-lab simulate reactor --batches 3 > site/log.csv
fermsense-lab train reactor site/log.csv --target cells_g_l -o reactor.npz
fermsense-lab simulate reactor --batches 1 --every 120 --seed 9 > log.csv
fermsense-lab simulate spectra potato corn --samples 16 > site/starches.csv
fermsense-lab train spectra site/starches.csv --target kind --members 1 -o starch.npz
fermsense-lab export --tflite starch.npz
fermsense-lab simulate spectra potato corn cassava --samples 3 --seed 1 > starches.csv
rm -r site *.html
printf '[node]\\nid = "cellar"\\ndata_dir = "data"\\n' > fermsense.toml
"""
READINGS = [
    "fermsense predict pit.npz curves.csv --batches batches.csv",
    "fermsense predict reactor.npz log.csv --lab-delay 0.5",
    "fermsense predict starch.npz starches.csv",
    "fermsense predict starch.tflite starches.csv",
    *(f"fermsense export {table} -c fermsense.toml" for table in TABLES),
    *(
        f"fermsense-lab collect --database site.db --export {table}"
        for table in ("curves", "batches", "reactor", "spectra")
    ),
]


def shell(script, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "check": True, "text": True}
    return subprocess.run(["bash", "-ec", script], stdout=subprocess.PIPE, **options).stdout


def work(site, model):
    def do(command, **fields):
        assert site.do(command, **fields).json["ok"]

    site.spectrometer.view = optics.white_tile
    do("take_reference", station="bench")
    site.spectrometer.view = view_of(spectra.mash(55, 1.8, 20, np.random.default_rng(0)))
    do("scan_sample", station="bench", sample="S1", labels={"moisture": 55.1}, pit=HOT)
    do("add_lab_value", station="R1", value=0.4)
    do("add_note", station=HOT, text="翻窖")
    do("acknowledge")
    assert site.daemon.submit(DeployModel(model=model, stations=(HOT,), shadow=True)).result().ok
    site.settle()


def main():
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as scratch:
        folder = Path(kept)
        shell(MODELS, folder)
        with plant(Path(scratch)) as site, Database(str(folder / "site.db")) as database:
            work(site, (folder / "pit.npz").read_bytes())
            Archive(database).store(messages_of(site.daemon.node))
        (folder / "data").mkdir()
        shell(f"fermsense backup data/fermsense.db -c {scratch}/fermsense.toml", folder)
        expected = {command: shell(command, folder) for command in READINGS}
        (folder / "expected.json").write_text(json.dumps(expected))
        with zipfile.ZipFile(
            Path(__file__).with_name(f"{__version__}.zip"), "x", zipfile.ZIP_LZMA
        ) as archive:
            for path in sorted(folder.rglob("*.*")):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
