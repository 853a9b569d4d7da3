"""Checks of the computer itself: its disk, its clock and the page's port."""

import os
import shutil
import socket
import tempfile
import zlib
from pathlib import Path
from sqlite3 import DatabaseError

from fermsense.clock import Clock, ClockState, TimeSource, Trust
from fermsense.config import NodeSettings
from fermsense.errors import InputError
from fermsense.health import DiskHealth
from fermsense.setup.verdict import Verdict
from fermsense.store import Store
from fermsense.store.store import FILE_NAME
from fermsense.web.settings import WebSettings

_TRUSTED = {"synced": "set by NTP", "rtc": "from its battery clock", "manual": "set by hand"}


def judge_clock(trust: Trust, time: str) -> Verdict:
    if trust in _TRUSTED:
        return Verdict(True, "clock", f"{time}, {_TRUSTED[trust]}")
    advice = (
        "Connect a network with NTP. Or give the time with `fermsense clock '2027-03-01 14:30'`, or with "
        "`fermsense clock system` if it is right. With a battery clock, set rtc = true under [node]."
    )
    return Verdict(False, "clock", f"{time}, but nothing has confirmed that since the last boot", [advice])


def judge_disk(data_dir: Path, disk: DiskHealth) -> Verdict:
    advice = []
    if disk.problem:
        advice.append(
            f"It cannot be used: {disk.problem}. Check the folder's owner, and `dmesg` for a failing card. "
            "`fermsense restore` puts a backup in place."
        )
    if disk.low:
        advice.append("It is nearly full. Move old backups away, or lower retention_days under [node].")
    if disk.damaged:
        advice.append(f"A damaged database was set aside. Move {disk.damaged} away, and replace the card.")
    return Verdict(not advice, "disk", f"{data_dir} has {disk.free_mb:,.0f} MB free", advice)


def inspect_stopped(node: NodeSettings, source: TimeSource) -> tuple[DiskHealth, Clock]:
    """The disk and the clock as a daemon would find them if it started now. The database is not changed."""
    folder = next(each for each in (node.data_dir, *node.data_dir.parents) if each.exists())
    saved, last_time, problem = None, 0.0, ""
    try:
        _try_writing(folder, is_data_dir=folder == node.data_dir)
        if (node.data_dir / FILE_NAME).exists():
            # A reader that is not immutable may leave files that the daemon's user cannot write.
            has_log = (node.data_dir / f"{FILE_NAME}-shm").exists()
            with Store.read(node.data_dir, immutable=not has_log) as store:
                saved, last_time = store.meta.get("clock", ClockState), store.journal.last_time()
    except (OSError, DatabaseError, zlib.error, InputError) as error:
        problem = getattr(error, "strerror", None) or str(error).rstrip(".")
    free = shutil.disk_usage(folder).free
    disk = DiskHealth(free_mb=free / 2**20, low=free < warning_level(folder), problem=problem)
    clock = Clock.resume(source, saved, last_time, 0, node.rtc)
    if correction := clock.news():
        clock.state = correction.state
    return disk, clock


def _try_writing(folder: Path, is_data_dir: bool) -> None:
    if is_data_dir and folder.stat().st_uid != os.geteuid() and not os.statvfs(folder).f_flag & os.ST_RDONLY:
        return  # It is the daemon's own, and what this user may do there proves nothing.
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"test")
        os.fsync(file.fileno())


def check_page_port(web: WebSettings) -> Verdict:
    family = socket.AF_INET6 if ":" in web.address[0] else socket.AF_INET
    try:
        socket.create_server(web.address, family=family).close()
    except OSError as error:
        advice = "Choose another listen under [web], or stop the program that has this port."
        return Verdict(False, "page", f"cannot listen on {web.listen}: {error.strerror}", [advice])
    return Verdict(True, "page", f"{web.listen} is free")


def warning_level(folder: Path) -> int:
    return min(250 << 20, shutil.disk_usage(folder).total // 5)
