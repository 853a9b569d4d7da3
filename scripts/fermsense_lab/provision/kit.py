"""What every card has: the install script, the service and the wheels. It also serves to upgrade offline."""

import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fermsense.errors import FermsenseError, InputError

TFLITE = "ai-edge-litert"
_FROM_SOURCE = ("scripts/install.sh", "systemd/fermsense.service", "requirements.txt")
# Raspberry Pi OS Bookworm and Trixie, by the versions of their Python and their glibc.
_SYSTEMS = {"3.11": 36, "3.13": 41}


def find_source(given: Path | None) -> Path:
    """By default, the checkout that this toolkit was installed from."""
    origin = json.loads(metadata.distribution("fermsense").read_text("direct_url.json") or "{}")
    source = given or Path(url2pathname(urlsplit(origin.get("url", "")).path))
    if not all((source / name).is_file() for name in _FROM_SOURCE):
        raise InputError(f"{source} is not a checkout of fermsense. Name one with --source.")
    return source.resolve()


def make_kit(kit: Path, source: Path, wheels: Path | None, tflite: bool) -> None:
    scripts = {name: source / name for name in _FROM_SOURCE}
    for name, path in (scripts | {"first-boot.sh": Path(__file__).with_name("first-boot.sh")}).items():
        (kit / name).parent.mkdir(parents=True, exist_ok=True)
        # A checkout on Windows may have other line endings.
        (kit / name).write_bytes(path.read_text(encoding="utf-8").encode())
    if wheels:
        if len(list(wheels.glob("fermsense-*.whl"))) != 1:
            raise InputError(f"{wheels} must hold one fermsense wheel, as fermsense/wheels on a card does.")
        shutil.copytree(wheels, kit / "wheels")
    else:
        _pip("wheel", "--no-deps", "--wheel-dir", kit / "wheels", source)
        download_wheels(kit / "wheels", source / "requirements.txt", tflite)


def download_wheels(folder: Path, requirements: Path, tflite: bool = False) -> None:
    for python, glibc in _SYSTEMS.items():
        platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
        target = [f"--python-version={python}", *(f"--platform={each}_aarch64" for each in platforms)]
        wanted = [f"--requirement={requirements}", *([TFLITE] if tflite else [])]
        _pip("download", "--only-binary=:all:", "--dest", folder, *target, *wanted)


def _pip(*arguments: str | Path) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", *arguments], capture_output=True, text=True
    )
    if done.returncode:
        cause = "\n".join(done.stderr.splitlines()[-3:])
        raise FermsenseError(
            f"pip {arguments[0]} failed. With no network, give an earlier card's wheels to --wheels.\n{cause}"
        )
