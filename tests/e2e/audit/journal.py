"""Usage: journal.py SOCKET. Stands in for journald, and prints each entry's message.

An entry is a datagram, or the memory file that comes with an empty one.
"""

import os
import socket
import sys

journal = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
journal.bind(sys.argv[1])
for _ in range(1000):
    entry, files, _, _ = socket.recv_fds(journal, 1 << 20, 1)
    entry = os.pread(files[0], 1 << 24, 0) if files else entry
    fields = dict(line.split(b"=", 1) for line in entry.splitlines())
    assert fields[b"SYSLOG_IDENTIFIER"] == b"paddock-audit", fields
    os.write(1, fields[b"MESSAGE"] + b"\n")
