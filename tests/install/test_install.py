"""A card's life, for real, in a scratch root: provisioned, booted, installed again, and upgraded twice."""

import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from fermsense.simulator.modbus import ModbusSimulator
from tests.support.nodes import stored
from tests.support.waiting import wait_until

REPO = Path(__file__).resolve().parents[2]
SECRETS = ("the page's", "wifi-secret", "$6$salt$loginhash")
SETTINGS = f"""
# Relative, so that it lies within the scratch root.
node = {{ data_dir = "../../var/lib/fermsense", rtc = true }}
web = {{ enabled = false }}
[card]
password_hash = "{SECRETS[2]}"
wifi = {{ name = "cellar", password = "{SECRETS[1]}", country = "CN" }}
"""
# A version that migrates the database beyond the old one's reach, and then fails to start.
BAD_START = """
def _run(self):
    import sqlite3
    from fermsense.store.store import FILE_NAME
    database = sqlite3.connect(load_config(self._path).node.data_dir / FILE_NAME)
    database.executescript("PRAGMA user_version = 99")
    raise RuntimeError("a bad release")
Supervisor.run = _run
"""


class Pi:
    def __init__(self, folder):
        self.root, tools = folder / "root", folder / "tools"
        self.boot, self.data = self.root / "boot/firmware", self.root / "var/lib/fermsense"
        self.kit, self.config = self.boot / "fermsense", self.root / "etc/fermsense/fermsense.toml"
        tools.mkdir()
        stand_in = tools / "systemctl"
        stand_in.write_text(
            f'#!/bin/sh\nexec {sys.executable} -IS {Path(__file__).with_name("systemctl.py")} "$@"'
        )
        stand_in.chmod(0o755)
        # pip gets no settings, and a proxy that is not there: the Pi is offline.
        self.environment = {
            "PATH": f"{tools}:/usr/bin:/bin",
            "PYTHON": sys.executable,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_PROXY": "http://127.0.0.1:1",
        }

    def run(self, *command, expect=0):
        done = subprocess.run(
            ["/usr/bin/env", *command], env=self.environment, capture_output=True, text=True, cwd=self.root
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr

    def script(self, name, expect=0):
        return self.run("bash", self.kit / name, "--root", self.root, "--trial", "0", expect=expect)

    def systemctl(self, verb):
        return self.run("systemctl", f"--root={self.root}", verb, "fermsense").strip()

    def fermsense(self, *arguments):
        return self.run(self.root / "usr/local/bin/fermsense", *arguments, "--config", self.config)

    @property
    def release(self):
        return (self.root / "opt/fermsense/current").resolve()

    def batch(self):
        return wait_until(lambda: json.loads(self.fermsense("status", "--json"))["stations"])[0]["batch"][
            "name"
        ]

    def offer(self, wheel, module, addition):
        """Make the kit a new version. It borrows this environment's libraries, which is far quicker."""
        (self.kit / "requirements.txt").write_text("")
        with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(self.kit / "wheels" / wheel.name, "w") as new:
            new.writestr("borrowed.pth", site.getsitepackages()[0])
            for name in old.namelist():
                data = old.read(name) + (addition.encode() if name == f"fermsense/{module}" else b"")
                if name.endswith("/METADATA"):
                    data = data.replace(b"Requires-Dist", b"X-Borrows")
                if not name.startswith("fermsense_lab/"):
                    new.writestr(name, data)


@pytest.fixture
def pi(tmp_path):
    pi = Pi(tmp_path)
    yield pi
    if pi.root.exists():
        pi.systemctl("stop")


def flash(pi, lab, folder):
    """Returns the fermsense wheel."""
    (folder / "site.toml").write_text(SETTINGS)
    (folder / "site.csv").write_text(
        f"node,pit,device,port,top\ncellar,{SECRETS[0]},r4dcb08,{folder}/port,t0\n"
    )
    lab("provision", folder / "site.csv", "-s", folder / "site.toml", "-o", folder / "cards")
    shutil.copytree(folder / "cards/cellar", pi.boot)
    wheels = [each.name for each in (pi.kit / "wheels").iterdir()]
    assert all(name.endswith(("-none-any.whl", "_aarch64.whl")) for name in wheels)
    assert {name.split("-")[2] for name in wheels if name.startswith("numpy-")} == {"cp311", "cp313"}
    assert {name.split("-")[0].replace("_", "-") for name in wheels} == {"fermsense", *pins()}
    # This computer's own wheels stand in for a Pi's.
    download = [
        "pip",
        "download",
        "-q",
        "--no-deps",
        "-r",
        REPO / "requirements.txt",
        "-d",
        pi.kit / "wheels",
    ]
    subprocess.run([sys.executable, "-m", *download], check=True)
    return Path(shutil.copy(next((pi.kit / "wheels").glob("fermsense-*")), folder))


def secrets_on(boot):
    files = [
        each.read_bytes()
        for each in boot.rglob("*")
        if each.is_file() and each.suffix not in (".whl", ".log")
    ]
    return [secret for secret in SECRETS if any(secret.encode() in data for data in files)]


@pytest.mark.timeout(1200)
def test_first_boot_second_run_failed_upgrade_and_upgrade(pi, lab, tmp_path):
    wheel = flash(pi, lab, tmp_path)
    assert secrets_on(pi.boot) == list(SECRETS)
    with ModbusSimulator(tmp_path / "port", {1: lambda _, count: [215] * count}):
        assert "is running" in pi.script("first-boot.sh")
        wait_until(lambda: stored(pi.data, "readings/"), "a reading")
    assert stored(pi.data, "readings/")[0]["values"]["t0"] == 21.5
    assert secrets_on(pi.boot) == []
    assert (pi.boot / "user-data").read_text().startswith("#cloud-config\n")
    assert "instrument receiver" in (pi.kit / "first-boot.log").read_text()
    assert pi.config.parent.stat().st_mode & 0o7777 == 0o2750
    assert "fermsense:x:" in (pi.root / "etc/passwd").read_text()
    assert (pi.root / "etc/systemd/system/multi-user.target.wants/fermsense.service").is_symlink()
    assert list(pi.release.glob("lib/*/site-packages/__pycache__/bottle.*.pyc"))

    pi.fermsense("batch", "start", SECRETS[0], "--name", "before")
    pi.config.write_text(edited := pi.config.read_text() + "# An edit on site.\n")
    first, pid = pi.release, pi.systemctl("show")
    assert "Installing" not in pi.script("scripts/install.sh")
    assert (pi.release, pi.systemctl("show")) == (first, pid)

    pi.offer(wheel, "supervisor.py", BAD_START)
    assert "the previous one is running again" in pi.script("scripts/install.sh", expect=1)
    assert "a bad release" in (pi.root / "journal").read_text()
    assert list(first.parent.iterdir()) == [pi.release] == [first]
    assert pi.batch() == "before"
    assert list(pi.data.glob("replaced-1/*.db"))

    pi.offer(wheel, "__init__.py", '__version__ = "99.0"\n')
    assert "version 99.0 is running" in pi.script("scripts/install.sh")
    assert (pi.root / "opt/fermsense/previous").resolve() == first != pi.release
    assert pi.batch() == "before"
    assert pi.config.read_text() == edited


def pins():
    lines = (REPO / "requirements.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def test_the_pins_satisfy_the_project():
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins()[needed.name] in needed.specifier


def analyse(*arguments):
    command = ["systemd-analyze", *arguments, REPO / "systemd/fermsense.service"]
    return subprocess.run(command, capture_output=True, text=True)


def test_systemd_accepts_the_unit():
    verified = analyse("verify", "--recursive-errors=no")
    assert verified.returncode == 0
    assert "fermsense" not in verified.stderr


def test_the_unit_is_sandboxed_but_keeps_its_devices_and_clock():
    scored = analyse("security", "--offline=true", "--threshold=30")
    assert scored.returncode == 0, scored.stdout
    settings = json.loads(analyse("security", "--offline=true", "--json=short").stdout)
    left_open = {each["json_field"] for each in settings if not each["set"]}
    needed = {"PrivateDevices", "DeviceAllow", "PrivateUsers", "ProtectClock", "ProcSubset"}
    assert left_open >= needed | {"SystemCallFilter_clock", "RestrictAddressFamilies_AF_UNIX"}
