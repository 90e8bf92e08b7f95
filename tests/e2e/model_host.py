"""A model's host that does as each request's X-Test header says. It is a part of upstream.py."""

import json
import os
import random
import signal
import threading
import time
from pathlib import Path

from scripted_provider import events_of, make_reply

SCRATCH = Path(os.environ["SCRATCH"])
LOCK = threading.Lock()
STATE = {"open": 0, "most": 0, "kills": 0}
DICE = random.Random(5)
OVERLOADED = {"type": "overloaded_error", "message": "Overloaded"}
MOMENTS = ["before", "mid-stream", "commit"]


def note(name, line):
    with open(SCRATCH / name, "a") as file:
        file.write(f"{line}\n")


def wait_for_file(name):
    for _ in range(6000):
        if (SCRATCH / name).exists():
            return
        time.sleep(0.01)


def kill_daemon(moment):
    """Kills the daemon that the test last started, unless that one is dead already."""
    with LOCK:
        file = SCRATCH / "daemon.pid"
        pid = file.read_text().strip() if file.exists() else ""
        wanted = int((SCRATCH / "kills.wanted").read_text())
        if not pid or STATE["kills"] == wanted:
            return
        file.unlink()
        STATE["kills"] += 1
        note("kills", moment)
        os.kill(int(pid), signal.SIGKILL)
        if STATE["kills"] == wanted:
            (SCRATCH / "home/project/enough").touch()


class ModelHost:
    def obey(self, orders):
        if "recorded" in orders:
            self.send_recorded(json.loads((SCRATCH / "home/project/exchange").read_text()), orders)
            return
        with LOCK:
            STATE["open"] += 1
            STATE["most"] = max(STATE["most"], STATE["open"])
            (SCRATCH / "most").write_text(str(STATE["most"]))
        time.sleep(orders.get("delay", 0))
        if orders.get("after"):
            wait_for_file(orders["after"])
        with LOCK:
            STATE["open"] -= 1
        if "refuse" in orders:
            self.send_json(orders["refuse"], {"type": "error", "error": OVERLOADED})
            return
        if "pieces" in orders:
            self.stream_pieces(orders["pieces"])
            return
        request = json.loads(self.body)
        reply = make_reply({**request, "messages": request["messages"][-1:]})
        reply["usage"] = orders.get("usage", reply["usage"])
        if "content" in orders:
            reply["content"] = orders["content"]
            has_calls = any(block["type"] == "tool_use" for block in reply["content"])
            reply["stop_reason"] = "tool_use" if has_calls else "end_turn"
        if orders.get("kill"):
            self.answer_and_kill(request, reply)
        else:
            self.send_json(200, reply)

    def stream_pieces(self, count):
        """Streams so many pieces of 1,000 tokens, and then fails."""
        self.start_stream("text/event-stream")
        self.send_event({"type": "message_start", "message": {"usage": {"input_tokens": 10}}})
        self.send_event({"type": "content_block_start", "index": 0,
                         "content_block": {"type": "text", "text": ""}})
        for _ in range(count):
            self.send_event({"type": "content_block_delta", "index": 0,
                             "delta": {"type": "text_delta", "text": "word" * 1000}})
        self.send_event({"type": "error", "error": OVERLOADED})
        self.send_chunk(b"")

    def send_recorded(self, exchange, orders):
        self.send_response(exchange["status"])
        self.send_header("Content-Type", exchange["content_type"])
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        body = exchange["response"].encode()
        dice = random.Random(orders["recorded"])
        while body:
            size = dice.choice([1, 2, 7, 100, 1500, 9000])
            self.send_chunk(body[:size])
            body = body[size:]
        self.send_chunk(b"")

    def answer_and_kill(self, request, reply):
        moment = DICE.choice(["never", *MOMENTS, "commit"])
        if STATE["kills"] < len(MOMENTS):  # So a short run meets each of them too.
            moment = MOMENTS[STATE["kills"]]
        pause = DICE.uniform(0, 0.012)
        if moment == "before":
            kill_daemon(moment)
        if request.get("stream"):
            self.start_stream("text/event-stream")
            events = list(events_of(reply))
            fatal = DICE.randrange(1, len(events))
            for number, event in enumerate(events):
                if moment == "mid-stream" and number == fatal:
                    time.sleep(pause / 4)
                    kill_daemon(moment)
                self.send_event(event)
            self.send_chunk(b"")
        else:
            self.send_json(200, reply)
        if moment == "commit":
            time.sleep(pause)
            kill_daemon(moment)
