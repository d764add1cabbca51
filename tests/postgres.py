"""A pytest plugin: a private PostgreSQL server, and a `database` that is each engine in turn."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "pg-s3cret-pw"


def _binaries():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    on_path = shutil.which("initdb")
    return found[-1].parent if found else on_path and Path(on_path).parent


class Postgres:
    """Listens on a free loopback port. PostgreSQL refuses to run as root, so root runs it as `postgres`."""

    def __init__(self, binaries, folder):
        self._binaries, self._folder = binaries, folder
        self._user = "postgres" if os.geteuid() == 0 else None
        self._numbers = itertools.count(1)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "-U", "callgate", "--pwfile=password", "-A", "password", "-E", "UTF8", "--locale=C", "-N")

    def _run(self, program, *arguments, check=True):
        command = [self._binaries / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.returncode == 0

    def start(self):
        """Does nothing if it is running. Only the server is ever killed here, not the machine, so fsync is off."""
        if not self._run("pg_ctl", "status", check=False):
            options = f"-p {self.port} -h 127.0.0.1 -k '' -F -c shared_buffers=32MB"
            self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", mode, check=False)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database):
        return f"postgresql://callgate:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty schema, which is made and removed many times faster than a database."""
        import psycopg

        self.start()
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"create schema {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"


@pytest.fixture(scope="session")
def postgres():
    binaries = _binaries()
    missing = None if binaries else "PostgreSQL is not installed (apt-get install postgresql)"
    try:
        import psycopg  # noqa: F401
    except ImportError:
        missing = "psycopg is not installed (pip install '.[postgres]')"
    if missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)
    # Not under pytest's own folder, which another user may not enter.
    with tempfile.TemporaryDirectory(prefix="callgate-postgres-") as folder:
        server = Postgres(binaries, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """What `--db` takes, for a recording that does not exist yet."""
    if request.param == "sqlite":
        return str(tmp_path / "callgate.db")
    return request.getfixturevalue("postgres").new_database()
