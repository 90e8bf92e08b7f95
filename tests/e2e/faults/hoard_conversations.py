"""Leaves copies of a conversation of 30 MiB unread, and reports what the daemon still takes."""

import http.client
import json
import os
import time


def send(method, path, body=None):
    link = http.client.HTTPConnection("paddock.internal")
    link.request(method, path, body)
    return link.getresponse()


def ask():
    body = json.dumps({"model": "claude-x", "messages": [{"role": "user", "content": "hi"}]})
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "Paddock-Conversation": "c"}
    link = http.client.HTTPSConnection("api.anthropic.com")
    link.request("POST", "/v1/messages", body, headers)
    return link.getresponse()


def compact():
    long = json.dumps({"messages": [{"role": "user", "content": "x" * (30 << 20)}]})
    try:
        reply = send("POST", "/conversations/c/compact", long)
        reply.read()
        return reply.status
    except OSError:
        return 503


def compact_when_there_is_room():
    for _ in range(20):
        time.sleep(0.1)
        if (status := compact()) == 200:
            break
    return status


ask().read()
print("a compaction:", compact())
unread = [send("GET", "/conversations/c") for _ in range(8)]
print("eight copies:", *{one.status for one in unread})
print("a ninth:", send("GET", "/conversations/c").status)
print("a turn beside eight:", ask().status)
print("a compaction beside eight:", compact())
unread.pop().read()
print("a compaction beside seven:", compact_when_there_is_room())
