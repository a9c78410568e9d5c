"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.real.processes import free_port
from tests.support.third_party import system_program


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else system_program(name)


def server_user():
    """Options for `subprocess`. The server refuses to run as root."""
    return {"user": "nobody", "group": 65534} if os.geteuid() == 0 else {}


class Postgres:
    def __init__(self, *settings, disk=None):
        self._pg_ctl, self._user = program("pg_ctl"), server_user()
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="gatepost-postgres-")), free_port()
        self._settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={self.port}", *settings)
        self._data, self._databases = (disk or self.folder) / "data", 0
        if self._user:
            shutil.chown(self.folder, **self._user)
        self._control("init", "-o", "--username gatepost --auth trust --encoding UTF8 --no-sync")
        self.start()

    def _control(self, *arguments, check=True):
        command = [self._pg_ctl, "--pgdata", self._data, *arguments]
        subprocess.run(command, cwd=self.folder, check=check, capture_output=True, **self._user)

    def start(self):
        self._control("start", "--log", self.folder / "log", "-o", " ".join(f"-c {one}" for one in self._settings))

    def stop(self, mode="fast"):
        self._control("stop", "--mode", mode, check=False)

    def new_store(self):
        """The URL of an empty store. A schema is much quicker to make than a database."""
        self._databases += 1
        base = f"postgresql://gatepost@127.0.0.1:{self.port}/postgres"
        with psycopg.connect(base, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA store{self._databases}")
        return f"{base}?options=-csearch_path%3Dstore{self._databases}"

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)
