"""Runs a command with the kernel's keyring as other places have it, or looks for a key.

Usage: keyring.py refused COMMAND...    its calls fail, as in a container
       keyring.py apart COMMAND...      in a session keyring of its own, as in a systemd unit
       keyring.py search NAME           prints "found", or why the search fails
"""

import ctypes
import errno
import os
import sys

ALLOW, REFUSE = 0x7FFF0000, 0x50000 | errno.EPERM
JOIN_SESSION_KEYRING, SEARCH = 1, 10
USER_KEYRING = -4

libc = ctypes.CDLL(None, use_errno=True)
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
number_of = seccomp.seccomp_syscall_resolve_name
mode, *words = sys.argv[1:]

if mode == "search":
    key = libc.syscall(number_of(b"keyctl"), SEARCH, USER_KEYRING, b"user", words[0].encode(), 0)
    print("found" if key > 0 else errno.errorcode[ctypes.get_errno()])
    sys.exit()
if mode == "apart":
    assert libc.syscall(number_of(b"keyctl"), JOIN_SESSION_KEYRING, None) > 0
else:
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for call in (b"add_key", b"keyctl", b"request_key"):
        assert seccomp.seccomp_rule_add(rules, REFUSE, number_of(call), 0) == 0
    assert seccomp.seccomp_load(rules) == 0
os.execvp(words[0], words)
