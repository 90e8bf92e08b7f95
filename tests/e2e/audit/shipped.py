"""Checks shipped lines as docs/audit.md describes, and prints each event's sandbox and kind."""

import base64
import hashlib
import json
import sys

chains: dict[str, list[bytes]] = {}
last = 0
for line in sys.stdin.buffer:
    row = json.loads(line.decode())
    chain = chains.setdefault(row["sandbox"], [bytes(32)])
    if row["type"] == "head":
        assert chain[row["seq"]].hex() == row["chain"], row
        continue
    if row["id"] <= last:
        continue  # delivered twice
    assert row["id"] == last + 1 and row["seq"] == len(chain), row
    last = row["id"]
    if "payload" in row:
        payload = row["payload"].encode()
    else:
        payload = base64.b64decode(row["payload_base64"])
    digest = hashlib.sha256(bytes.fromhex(row["salt"]) + payload).digest()
    facts = "{sandbox}\n{seq}\n{time_ms}\n{kind}\n".format(**row).encode()
    chain.append(hashlib.sha256(chain[-1] + facts + digest).digest())
    assert (digest.hex(), chain[-1].hex()) == (row["digest"], row["chain"]), row
    print(row["name"], row["kind"])
