#!/usr/bin/python3
"""Stands in for systemctl: runs the unit's command as its user, and waits to be told that it is ready."""

import os
import pathlib
import select
import signal
import socket
import subprocess
import sys

PID_FILE = pathlib.Path("/run/unit.pid")
UNIT = pathlib.Path("/etc/systemd/system/rowhouse.service")


def stop() -> None:
    if PID_FILE.exists():
        process = os.pidfd_open(int(PID_FILE.read_text()))
        signal.pidfd_send_signal(process, signal.SIGTERM)
        select.select([process], [], [])
        PID_FILE.unlink()


def start() -> None:
    unit = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line)
    notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.bind("")
    process = subprocess.Popen(
        ["/usr/bin/setpriv", "--no-new-privs", *unit["ExecStart"].split()],
        user=unit["User"],
        group=unit["Group"],
        extra_groups=[],
        cwd="/",
        env={"NOTIFY_SOCKET": "@" + notices.getsockname()[1:].decode()},
        stdout=os.open("/run/journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        stderr=subprocess.STDOUT,
    )
    ready, _, _ = select.select([notices, os.pidfd_open(process.pid)], [], [])
    if notices not in ready or notices.recv(64) != b"READY=1":
        sys.exit(1)
    PID_FILE.write_text(str(process.pid))


if sys.argv[1] in ("restart", "disable"):
    stop()
if sys.argv[1] == "restart":
    start()
