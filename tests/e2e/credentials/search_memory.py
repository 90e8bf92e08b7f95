"""Counts a text in a process's writable memory. Usage: search_memory.py PID TEXT"""

import os
import sys

_, pid, text = sys.argv
memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
count = 0
with open(f"/proc/{pid}/maps") as maps:
    for line in maps:
        start, end = (int(part, 16) for part in line.split()[0].split("-"))
        if " rw" in line:
            count += os.pread(memory, end - start, start).count(text.encode())
print(count)
