"""Holds unfinished model requests of 30 MiB open until the daemon takes no more."""

import http.client
import select
import subprocess


def begin():
    link = http.client.HTTPSConnection("api.anthropic.com")
    link.putrequest("POST", "/v1/messages")
    link.putheader("Content-Length", 32 << 20)
    link.endheaders()
    link.send(b" " * (30 << 20))
    return link


def status_with_one_more(held):
    try:
        held.append(begin())
        ready = select.select([one.sock for one in held if one.sock], [], [], 30)[0]
        return next(one for one in held if one.sock in ready).getresponse().status
    except OSError:
        return 503


eight = [begin() for _ in range(8)]
small = subprocess.check_output(["bash", "ask", "small"], text=True)
print("ends of a small reply beside eight:", small.splitlines().count("event: message_stop"))
print("a ninth:", status_with_one_more(eight))
