"""Writes a copy of an archive with one thing wrong, and with checksums that fit.

Usage: spoil_archive.py FLAW < ARCHIVE > COPY
"""

import ctypes
import hashlib
import json
import struct
import sys

MAGIC = b"paddock archive 1\n"
ZSTD = ctypes.CDLL("libzstd.so.1")


def zstd(function, data, room, *more):
    out = ctypes.create_string_buffer(room)
    size = function(out, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *more)
    return out.raw[:size]


def items_of(piece):
    data = zstd(ZSTD.ZSTD_decompress, piece, 1 << 24)
    while data:
        end = 4 + int.from_bytes(data[:4], "big")
        yield data[4:end]
        data = data[end:]


def piece_of(items):
    data = b"".join(struct.pack(">I", len(item)) + item for item in items)
    return zstd(ZSTD.ZSTD_compress, data, 1 << 24, 1)


def decode_row(data):
    row, data = [data[:1]], data[1:]
    while data:
        number = int.from_bytes(data[1:9], "big")
        value, size = {b"n": (None, 1), b"i": (number, 9),
                       b"s": (data[9:9 + number], 9 + number)}[data[:1]]
        row.append(value)
        data = data[size:]
    return row


def encode_field(value):
    if isinstance(value, bytes):
        return b"s" + struct.pack(">q", len(value)) + value
    return b"n" if value is None else b"i" + struct.pack(">q", value)


def read(data):
    label, rows, objects = None, [], []
    data = data[len(MAGIC):]
    while data:
        end = 5 + int.from_bytes(data[1:5], "big")
        if data[:1] == b"L":
            label = json.loads(data[5:end])
        elif data[:1] == b"R":
            rows += map(decode_row, items_of(data[5:end]))
        elif data[:1] == b"O":
            objects += items_of(data[5:end])
        data = data[end + 32:]
    return label, rows, objects


def write(label, rows, objects):
    encoded = [row[0] + b"".join(map(encode_field, row[1:])) for row in rows]
    out, digest = MAGIC, b""
    for kind, body in ((b"L", json.dumps(label).encode()), (b"R", piece_of(encoded)),
                       (b"O", piece_of(objects)), (b"E", b"")):
        frame = kind + struct.pack(">I", len(body)) + body
        digest = hashlib.sha256(digest + frame).digest()
        out += frame + digest
    return out


def main():
    label, rows, objects = read(sys.stdin.buffer.read())

    def last(letter):
        return [row for row in rows if row[0] == letter][-1]

    def change(letter, field, value):
        last(letter)[field] = value

    flaws = {
        "none": lambda: None,
        "name": lambda: label.update(name="../x"),
        "folder": lambda: label.update(folder="../.."),
        "refund": lambda: change(b"c", 13, -5),
        "reservation": lambda: change(b"c", 12, b"reserved"),
        "unspent": lambda: change(b"s", 1, 0),
        "reference": lambda: change(b"t", 13, 9999),
        "cycle": lambda: change(b"m", 2, last(b"m")[1]),
        "twin": lambda: rows.insert(rows.index(last(b"l")), last(b"l")),
        "message": lambda: change(b"m", 3, bytes(32)),
        "dialect": lambda: change(b"t", 4, b"martian"),
        "order": lambda: change(b"t", 2, 7),
        "turn": lambda: change(b"t", 6, b"another-model"),
        "payload": lambda: change(b"e", 5, b"{}"),
        "event": lambda: change(b"e", 3, b"approval.granted"),
        "object": lambda: objects.pop(0),
        "bomb": lambda: objects.append(bytes(100 << 20)),
    }
    flaws[sys.argv[1]]()
    sys.stdout.buffer.write(write(label, rows, objects))


if __name__ == "__main__":
    main()
