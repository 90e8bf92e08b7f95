"""Makes the calls that a jail's init answers, and prints "NAME RESULT" for each."""

import ctypes
import errno
import fcntl
import os
import platform
import stat
import struct
import sys
import threading

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
CWD, OPENAT2, LANDLOCK_CREATE, LANDLOCK_RESTRICT = -100, 437, 444, 446
FCHMODAT = {"x86_64": 268, "aarch64": 53}[platform.machine()]
NO_SYMLINKS, BENEATH, IN_ROOT = 4, 8, 16
MADE_BY_INIT = 0x706164646F636B31
CREATE = os.O_WRONLY | os.O_CREAT


def call(*arguments):
    result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def openat2(path, flags=0, mode=0, resolve=0, folder=CWD, more=b"", last=0):
    how = struct.pack("QQQ", flags, mode, resolve) + more
    return call(OPENAT2, folder, path.encode(), how, len(how), 0, last)


def show(name, action):
    try:
        print(name, action() or "ok")
    except OSError as error:
        print(name, errno.errorcode[error.errno])


def text(fd):
    return os.read(fd, 100).decode().strip()


def mode(file):
    return f"{stat.S_IMODE(os.stat(file).st_mode):o}"


def ordinary():
    """What must be the same in a jail and outside."""
    os.makedirs("tree/sub")
    with open("tree/file", "w") as file:
        file.write("inner")
    os.symlink("/file", "tree/absolute")
    os.symlink("file", "tree/link")
    tree = openat2("tree", os.O_PATH | os.O_DIRECTORY, resolve=BENEATH)
    show("read", lambda: text(openat2("sub/../link", resolve=BENEATH, folder=tree)))
    show("escape", lambda: openat2("../tree/file", resolve=BENEATH, folder=tree))
    show("in-root", lambda: text(openat2("/absolute", resolve=IN_ROOT, folder=tree)))
    show("no-links", lambda: openat2("link", resolve=NO_SYMLINKS, folder=tree))
    show("no-follow", lambda: openat2("link", os.O_NOFOLLOW, folder=tree))
    show("missing", lambda: openat2("none"))
    show("bad-folder", lambda: openat2("file", folder=999))
    show("long", lambda: openat2("x" * 5000))
    show("larger", lambda: text(openat2("tree/file", more=bytes(8))))
    show("unknown", lambda: openat2("tree/file", more=bytes(999) + b"x"))
    os.umask(0o027)
    show("create", lambda: mode(openat2("new", CREATE, 0o666, folder=tree)))
    show("exclusive", lambda: openat2("new", CREATE | os.O_EXCL, 0o666, folder=tree))
    show("blocks",
         lambda: str(not fcntl.fcntl(openat2("tree/file"), fcntl.F_GETFL) & os.O_NONBLOCK))
    show("inherited", lambda: str([os.get_inheritable(openat2(".", f)) for f in (0, os.O_CLOEXEC)]))
    show("null", lambda: text(openat2("/dev/null")))
    show("chmod", lambda: os.chmod("tree/sub", 0o2750) or mode("tree/sub"))
    show("fchmod", lambda: os.chmod(os.open("tree/sub", 0), 0o2755) or mode("tree/sub"))
    show("chmodat", lambda: os.chmod("sub", 0o2700, dir_fd=tree) or mode("tree/sub"))
    show("lchmod", lambda: libc.lchmod(b"tree/sub", 0o2770) or mode("tree/sub"))
    show("chmod-missing", lambda: os.chmod("none", 0o2755))


def guarded():
    """What is refused in a jail alone."""
    plain = os.open("plain", CREATE, 0o755)
    os.symlink("plain", "link")
    os.mkfifo("pipe")
    show("create-setuid", lambda: openat2("a", CREATE, 0o4755) and None)
    show("create-setgid", lambda: openat2("b", CREATE, 0o2755) and None)
    show("unnamed-setuid", lambda: openat2(".", os.O_WRONLY | os.O_TMPFILE, 0o4755) and None)
    show("create-as-init", lambda: openat2("c", CREATE, 0o4755, last=MADE_BY_INIT) and None)
    show("chmod", lambda: os.chmod("plain", 0o2755))
    show("fchmod", lambda: os.chmod(plain, 0o2755))
    show("chmod-link", lambda: os.chmod("link", 0o2755))
    show("chmod-descriptor", lambda: os.chmod(f"/proc/self/fd/{plain}", 0o2755))
    show("chmod-as-init", lambda: call(FCHMODAT, CWD, b"plain", 0o2755, 0, 0, MADE_BY_INIT))
    show("proc", lambda: openat2("/proc/self/maps") and None)
    show("magic", lambda: openat2("/dev/fd/1", os.O_PATH) and None)
    show("pipe", lambda: openat2("pipe", os.O_RDWR) and None)


def confined():
    """With a Landlock ruleset under which no file can be read."""
    os.close(os.open("plain", CREATE, 0o644))
    show("before", lambda: openat2("plain") and None)
    read_file = struct.pack("Q", 4)
    call(LANDLOCK_RESTRICT, call(LANDLOCK_CREATE, read_file, 8, 0), 0)
    show("after", lambda: openat2("plain") and None)


def changing():
    """A second thread changes the mode and the path while the calls are under way."""
    os.mkdir("d")
    os.close(os.open("f", CREATE, 0o755))
    how = (ctypes.c_uint64 * 3)(CREATE, 0o755, 0)
    path = ctypes.create_string_buffer(b"d")
    finished = threading.Event()

    def change():
        while not finished.is_set():
            how[1] ^= 0o4000
            path.value = b"f" if path.value == b"d" else b"d"

    sys.setswitchinterval(1e-5)
    threading.Thread(target=change, daemon=True).start()
    seen = set()
    for number in range(2000):
        for name, arguments in (("open", (OPENAT2, CWD, b"n%d" % number, how, 24)),
                                ("chmod", (FCHMODAT, CWD, path, 0o2755))):
            try:
                result = call(*arguments)
                seen.add(f"{name}-ok")
                if result > 0:
                    os.close(result)
            except PermissionError:
                seen.add(f"{name}-refused")
    finished.set()
    print(*sorted(seen))


globals()[sys.argv[1]]()
