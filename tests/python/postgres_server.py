"""A real PostgreSQL server from Debian's package, on loopback and in a temporary folder."""

import contextlib
import os
import pwd
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "s3cr@t/w#rd?"


@contextlib.contextmanager
def running_postgres():
    """Yields the port. The user `walnut` logs in with PASSWORD."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    assert programs, "PostgreSQL is not installed: run tools/packages.sh database"
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        Path(folder, "password").write_text(PASSWORD)
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner = pwd.getpwnam("postgres")
            account = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
            for path in folder, Path(folder, "password"):
                os.chown(path, owner.pw_uid, owner.pw_gid)

        def run(program, *words):
            command = [programs[-1].with_name(program), "--pgdata=data", *words]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **account)
            assert done.returncode == 0, done.stdout + done.stderr

        login = "--username=walnut", "--pwfile=password", "--auth=scram-sha-256"
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "--wait", "--timeout=300", "--log=log", "-o", settings)
        try:
            yield port
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
