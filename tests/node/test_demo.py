"""The demonstration, installed from a wheel and run outside the checkout."""

import csv
import json
import os
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

from tests.support.waiting import free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]


def test_the_demonstration_runs_from_a_wheel(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    port, told = free_port(), tmp_path / "told"
    command = [sys.executable, "-m", "fermsense", "demo", "--duration", "5", "--port", str(port)]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    with (
        told.open("w") as log,
        subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as demo,
    ):
        wait_until(lambda: "Too hot" in told.read_text() or demo.poll() is not None, timeout=120)
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/overview") as page:
            stations = json.load(page)["stations"]
        results = list(csv.DictReader(demo.stdout))
    story = told.read_text()

    assert demo.returncode == 0, story
    assert {each["kind"] for each in stations} == {"pit", "reactor", "spectrometer"}
    assert all(each["simulated"] for each in stations)
    assert f"http://127.0.0.1:{port}/" in story
    assert "potato powder: kind potato starch" in story
    assert "corn powder: kind corn starch" in story
    assert "foreign powder: kind: " in story
    assert "filled in the charge of A01" in story
    assert {line.split()[1] for line in story.splitlines() if line.lstrip().startswith("!")} == {"A03,"}
    assert len(results) == 6
    assert all(abs(float(each["prediction"]) - float(each["simulated_yield"])) < 4 for each in results)
