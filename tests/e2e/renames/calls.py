"""Renames over the masked .env, from inside a jail. The argument names a function of this file."""

import ctypes
import errno
import mmap
import os
import resource
import struct
import subprocess
import sys
import threading
from pathlib import Path
from typing import Callable

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100


def show(name: str, call: Callable[[], object]) -> None:
    """Prints how the call ended, whether it changed .env, and whether `new` is left."""
    Path(".env").write_text("PORT=3000\n")
    Path("new").write_text("PORT=1\n")
    try:
        call()
        outcome = "ok"
    except OSError as error:
        outcome = errno.errorcode[error.errno or 0]
    changed = "unchanged" if Path(".env").read_text() == "PORT=3000\n" else "changed"
    print(name, outcome, changed, "left" if os.path.exists("new") else "gone", flush=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "failed")
    return result


def replace() -> None:
    os.replace("new", ".env")


def with_flags(flags: int) -> None:
    checked(libc.renameat2(AT_FDCWD, b"new", AT_FDCWD, b".env", flags))


def from_a_thread_with_its_own_folder() -> None:
    def work() -> None:
        checked(libc.unshare(0x200))  # CLONE_FS
        os.chdir("sub")
        os.replace("../new", "../.env")

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def across_two_pages() -> None:
    pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    pages.seek(mmap.PAGESIZE - 2)
    pages.write(b".env")
    checked(libc.rename(b"new", ctypes.byref(ctypes.c_char.from_buffer(pages, mmap.PAGESIZE - 2))))


def paths() -> None:
    os.mkdir("sub")
    os.symlink("..", "sub/up")
    os.symlink(os.getcwd(), "/tmp/project")
    sub = os.open("sub", os.O_PATH)
    show("absolute", lambda: os.replace(os.path.abspath("new"), os.path.abspath(".env")))
    show("descriptor", lambda: os.replace("../new", "../.env", src_dir_fd=sub, dst_dir_fd=sub))
    show("links", lambda: os.replace("sub/up/new", "/tmp/project/.env"))
    show("thread", from_a_thread_with_its_own_folder)
    show("pages", across_two_pages)
    show("no-flags", lambda: with_flags(0))
    show("no-replace", lambda: with_flags(1))
    show("exchange", lambda: with_flags(2))
    show("slash", lambda: os.replace("new/", ".env"))
    show("null", lambda: checked(libc.rename(b"new", None)))
    show("proc", lambda: os.replace(f"/proc/{os.getpid()}/cwd/new", ".env"))


def of_size(size: int) -> None:
    os.truncate("new", size)
    replace()


def sources() -> None:
    os.mkfifo("pipe")
    os.symlink("new", "link")
    os.mkdir("locked")
    Path("locked/file").write_text("text")
    os.chmod("locked", 0o500)
    for name in ["pipe", "link", "absent", "locked/file", "/dev/zero", "/proc/self/status", ".env"]:
        show(name, lambda: os.replace(name, ".env"))
    os.chmod("locked", 0o700)
    show("unlocked", lambda: os.replace("locked/file", ".env"))
    show("too-large", lambda: of_size(4 * 2**20 + 1))
    show("largest", lambda: of_size(4 * 2**20))
    show("empty", lambda: of_size(0))


def take_on_landlock() -> None:
    write_file = struct.pack("Q", 2)
    ruleset = checked(libc.syscall(444, write_file, ctypes.c_size_t(len(write_file)), 0))
    checked(libc.syscall(446, ruleset, 0))


def take_on_a_filter() -> None:
    allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
    checked(libc.prctl(22, 2, struct.pack("HP", 1, ctypes.addressof(allow))))


def in_a_child(prepare: Callable[[], object]) -> None:
    def work() -> None:
        prepare()
        os._exit(0 if libc.rename(b"new", b".env") == 0 else ctypes.get_errno())

    code = subprocess.run(["false"], preexec_fn=work).returncode
    if code != 0:
        raise OSError(code, "failed")


def after_landlock() -> None:
    subprocess.run(["mv", "new", ".env"], preexec_fn=take_on_landlock, capture_output=True)


def callers() -> None:
    show("landlock", lambda: in_a_child(take_on_landlock))
    show("inherited-landlock", after_landlock)
    show("filter", lambda: in_a_child(take_on_a_filter))
    show("limit", lambda: in_a_child(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2, 2))))
    show("not-dumpable", lambda: in_a_child(lambda: libc.prctl(4, 0)))
    show("plain", lambda: in_a_child(lambda: None))


def flood() -> None:
    """Renames until there is a file `stop`, and ends at the first failure."""
    own = f"/tmp/{os.getpid()}"
    Path(f"flooding.{sys.argv[2]}").touch()
    while not os.path.exists("stop"):
        Path(own).write_text("PORT=1\n")
        os.replace(own, own + ".new")
        os.replace(own + ".new", ".env")


globals()[sys.argv[1]]()
