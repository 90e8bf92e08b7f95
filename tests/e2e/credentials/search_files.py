"""Prints each file that holds a secret, among them every process's environment and arguments.

The secret comes backwards on stdin, and is never put together.
"""

import os
import sys


def contents(path):
    try:
        descriptor = os.open(path, os.O_NONBLOCK)
    except (PermissionError, FileNotFoundError, ProcessLookupError):
        return b""
    try:
        return os.read(descriptor, 1 << 24)
    except OSError:  # Many files of /proc open, but cannot be read.
        return b""
    finally:
        os.close(descriptor)


backwards = sys.stdin.buffer.read().strip()
for folder, folders, files in os.walk("/"):
    if folder in ("/usr", "/sys", "/proc/sys") or folder.endswith("/task"):
        folders.clear()
    for path in (os.path.join(folder, name) for name in files):
        if os.path.isfile(path) and not os.path.islink(path) and backwards in contents(path)[::-1]:
            print(path)
