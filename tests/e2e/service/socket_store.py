"""Stands in for systemd's store of descriptors: runs a service, and starts it again when it exits.

Usage: socket_store.py COMMAND...

The file `pid` names the service's process. While a file `pause` exists, it is not started.
"""

import fcntl
import os
import select
import socket
import sys
import time

notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
notices.bind("notify")
os.chmod("notify", 0o666)
stored = []


def become_service():
    copies = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 100) for _, fd in stored]
    for number, copy in enumerate(copies, start=3):
        os.dup2(copy, number)
    os.environ.update(
        NOTIFY_SOCKET=os.path.abspath("notify"),
        LISTEN_PID=str(os.getpid()),
        LISTEN_FDS=str(len(stored)),
        LISTEN_FDNAMES=":".join(name for name, _ in stored),
    )
    os.execvp(sys.argv[1], sys.argv[1:])


def take_notice():
    text, fds, _, _ = socket.recv_fds(notices, 4096, 4)
    notice = dict(line.split("=", 1) for line in text.decode().splitlines())
    name = notice.get("FDNAME")
    for fd in fds:
        os.set_inheritable(fd, False)
        if notice.get("FDSTORE") == "1":
            stored.append((name, fd))
        else:
            os.close(fd)
    if notice.get("FDSTOREREMOVE") == "1":
        for entry in [entry for entry in stored if entry[0] == name]:
            stored.remove(entry)
            os.close(entry[1])


for _ in range(50):
    while os.path.exists("pause"):
        time.sleep(0.02)
    pid = os.fork()
    if pid == 0:
        become_service()
    with open("pid.new", "w") as file:
        print(pid, file=file)
    os.rename("pid.new", "pid")
    process = os.pidfd_open(pid)
    while notices in select.select([notices, process], [], [])[0]:
        take_notice()
    os.close(process)
    os.waitpid(pid, 0)
