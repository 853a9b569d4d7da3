"""An independent Modbus peer: a libmodbus device behind socat."""

import subprocess
import time
from array import array
from pathlib import Path

from fermsense.atomic import write_atomically


class LibmodbusDevice:
    """Inside a `with` block it serves `count` registers, all 0 at first, at `port`."""

    def __init__(self, folder, unit=1, count=1000):
        self.folder = Path(folder) / f"libmodbus-{unit}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = self.folder / "port"
        self.unit = unit
        self._registers = array("H", [0] * count)
        self._processes = []
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", source, "-o", self.folder / "device", "-lmodbus"], check=True)
        self.set(0, [])

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    def set(self, address, values):
        """Change registers from `address` on, all at once. Values may be signed."""
        for offset, value in enumerate(values):
            self._registers[address + offset] = int(value) & 0xFFFF
        write_atomically(self.folder / "registers", self._registers.tobytes())

    def plug(self):
        far_end, near_end = self.folder / "far-end", self.folder / "near-end"
        ends = [f"pty,raw,echo=0,link={end.name}" for end in (far_end, near_end)]
        self._processes.append(subprocess.Popen(["socat", *ends], cwd=self.folder))
        deadline = time.monotonic() + 20
        while not (far_end.exists() and near_end.exists()):
            assert time.monotonic() < deadline, "socat made no pseudo-terminals"
            time.sleep(0.01)
        arguments = [far_end, str(self.unit), str(len(self._registers)), self.folder / "registers"]
        device = subprocess.Popen([self.folder / "device", *arguments], stdout=subprocess.PIPE)
        self._processes.append(device)
        with device.stdout:
            assert device.stdout.readline() == b"ready\n", "the libmodbus device did not start"
        self.port.symlink_to(near_end.resolve())

    def unplug(self):
        self.port.unlink(missing_ok=True)
        while self._processes:
            process = self._processes.pop()
            process.terminate()
            process.wait()
