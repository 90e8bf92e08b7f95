"""Prints each place under a folder that holds one of the texts, also where it is stored compressed.

Usage: search_state.py FOLDER TEXT...

A place is a file's path, or PATH:TABLE for a row of an SQLite database. The exit code is grep's:
0 if something was found, 1 if nothing was, and 2 if something could not be searched.
"""

import contextlib
import ctypes
import os
import re
import sqlite3
import sys
import traceback
from pathlib import Path

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_createDCtx.restype = ctypes.c_void_p
ZSTD.ZSTD_getFrameContentSize.restype = ctypes.c_ulonglong
ZSTD.ZSTD_decompressDCtx.restype = ctypes.c_size_t
CONTEXT = ctypes.c_void_p(ZSTD.ZSTD_createDCtx())
FRAME_START = b"\x28\xb5\x2f\xfd"


def common_phrases():
    """What the history's frames may refer to."""
    source = (Path(__file__).parents[2] / "src/store/blobs.cpp").read_bytes()
    literals = re.search(rb'common_phrases =(.*?\)");\n', source, re.DOTALL)[1]
    return b"".join(re.findall(rb'^ *R"\((.*)\)"$', literals, re.MULTILINE))


def decompress(frame, prefix=b""):
    size = ZSTD.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    out = ctypes.create_string_buffer(size)
    ZSTD.ZSTD_DCtx_refPrefix(CONTEXT, prefix, ctypes.c_size_t(len(prefix)))
    lengths = ctypes.c_size_t(size), ctypes.c_size_t(len(frame))
    if ZSTD.ZSTD_decompressDCtx(CONTEXT, out, lengths[0], frame, lengths[1]) != size:
        raise ValueError("a frame cannot be decompressed")
    return out.raw


def history_blobs(database):
    rows = {row[0]: row[1:] for row in database.execute("SELECT id, base, data FROM blobs")}
    phrases = common_phrases()

    def text_of(number):
        base, frame = rows[number]
        return decompress(frame, phrases + (b"" if base is None else text_of(base)))

    return map(text_of, rows)


def stored_objects(database, folder):
    """A content store's objects. One with no data has a file, and one with a base needs that."""
    frames = dict(database.execute("SELECT hash, data FROM objects"))
    is_current = database.execute("PRAGMA user_version").fetchone()[0] >= 2
    bases = dict(database.execute("SELECT hash, base FROM differences")) if is_current else {}

    def bytes_of(name):
        frame = frames[name] or (folder / "large" / name.hex()).read_bytes()
        return decompress(frame, bytes_of(bases[name]) if name in bases else b"")

    for name in frames:
        if frames[name].startswith(b"B"):  # It is in a pack of git's.
            continue
        with contextlib.suppress(FileNotFoundError):  # A collection has come to it.
            yield bytes_of(name)


def values_in(database, table, folder):
    if table == "objects":
        yield from stored_objects(database, folder)
        return
    if table == "blobs":
        yield from history_blobs(database)
        return
    for row in database.execute(f'SELECT * FROM "{table}"'):
        for value in row:
            if isinstance(value, bytes):
                yield decompress(value) if value.startswith(FRAME_START) else value


def contents_of(path):
    """The raw bytes show freed pages and old frames of a log. Rows may span pages, or be packed."""
    try:
        raw = path.read_bytes()
    except FileNotFoundError:  # A running daemon's files come and go.
        return
    yield str(path), raw
    if path.parent.name == "large" and raw.startswith(FRAME_START):
        yield str(path), decompress(raw)
    if not raw.startswith(b"SQLite format 3\0"):
        return
    database = sqlite3.connect(path.as_uri() + "?mode=ro", uri=True, timeout=60)
    database.text_factory = bytes
    database.execute("BEGIN")
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    for (name,) in database.execute(tables).fetchall():
        for value in values_in(database, name.decode(), path.parent):
            yield f"{path}:{name.decode()}", value
    database.close()


def stop_unless_gone(error):
    if not isinstance(error, FileNotFoundError):
        raise error


def search(top, texts):
    if not top.is_dir() or not texts or not all(texts):
        raise ValueError("name a folder, and texts that are not empty")
    found = set()
    for folder, _, files in os.walk(top, onerror=stop_unless_gone):
        for path in (Path(folder, name) for name in files):
            if path.is_file() and not path.is_symlink():
                found |= {at for at, data in contents_of(path) if any(t in data for t in texts)}
    return sorted(found)


try:
    places = search(Path(sys.argv[1]).absolute(), [os.fsencode(text) for text in sys.argv[2:]])
except Exception:  # Python's own code for a failure would read as "nothing was found".
    traceback.print_exc()
    sys.exit(2)
print(*places, sep="\n", end="\n" if places else "")
sys.exit(0 if places else 1)
