"""Stands in for systemctl under --root. It really runs the installed unit's command, and awaits READY=1."""

import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

option, verb, *_ = sys.argv[1:]
assert option.startswith("--root=")
root = Path(option.removeprefix("--root="))
pid_file = root / "main.pid"


def setting(key):
    """Its values, with the service's own folders moved under the root."""
    text = (root / "etc/systemd/system/fermsense.service").read_text()
    for folder in ("/opt/fermsense", "/etc/fermsense", "/var/lib/fermsense"):
        text = text.replace(folder, f"{root}{folder}")
    return [line.partition("=")[2] for line in text.splitlines() if line.startswith(f"{key}=")]


def main_pid():
    try:
        pid = int(pid_file.read_text())
        return pid if str(root) in Path(f"/proc/{pid}/cmdline").read_text() else 0
    except OSError:
        return 0


def start():
    (root / "var/lib" / setting("StateDirectory")[0]).mkdir(parents=True, exist_ok=True)
    address = f"fermsense-test-{os.getpid()}"
    environment = dict(each.split("=", 1) for each in setting("Environment")) | {
        "NOTIFY_SOCKET": f"@{address}"
    }
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener, (root / "journal").open("a") as log:
        listener.bind(f"\0{address}")
        daemon = subprocess.Popen(
            shlex.split(setting("ExecStart")[0]),
            cwd=setting("WorkingDirectory")[0],
            env=environment,
            umask=int(setting("UMask")[0], 8),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        pid_file.write_text(str(daemon.pid))
        while daemon.poll() is None:
            if select.select([listener], [], [], 0.1)[0] and listener.recv(100) == b"READY=1":
                return
    sys.exit("Job for fermsense.service failed.")


def stop():
    if pid := main_pid():
        os.kill(pid, signal.SIGTERM)
    while main_pid():
        time.sleep(0.05)


match verb:
    case "reload-or-restart" if main_pid():
        os.kill(main_pid(), signal.SIGHUP)
    case "start" | "reload-or-restart":
        main_pid() or start()
    case "stop":
        stop()
    case "show":
        print(main_pid())
    case "enable":
        # This one needs no running systemd, so the real one does it.
        os.execv("/bin/systemctl", ["systemctl", *sys.argv[1:]])
    case _:
        assert verb == "daemon-reload"
