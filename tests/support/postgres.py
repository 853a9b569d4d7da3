"""Debian's PostgreSQL on a free loopback port. It refuses to run as root, so root runs it as nobody."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.waiting import free_port, wait_until


def _program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    assert found, "PostgreSQL is not installed: run scripts/test.sh"
    return found[-1]


class Postgres:
    """Without `fsync` it is quicker, and still survives its own crash, though not the computer's."""

    def __init__(self, fsync=False):
        self._fsync = fsync
        self._port = free_port()
        self._password = os.urandom(8).hex()
        self._numbers = itertools.count()
        self._process = None

    def __enter__(self):
        # Not under pytest's folder, which only its owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="fermsense-postgres-"))
        self._options = {"cwd": self._folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (self._folder / "password").write_text(self._password)
        (self._folder / "password").chmod(0o644)
        arguments = "-D data -U fermsense -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run([_program("initdb"), *arguments.split()], check=True, **self._options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://fermsense:{self._password}@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        name = f"site{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        command += ["-c", f"fsync={self._fsync}"]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, stderr=log, **self._options)
        wait_until(self._ready, "PostgreSQL to start")

    def _ready(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self):
        """At once, as in a crash: the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
