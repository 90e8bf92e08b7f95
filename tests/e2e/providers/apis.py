"""The wire formats of the four model APIs, as far as the scripted provider needs them.

Each class reads a request into `heard`, a list of (kind, text) with the kinds "user" and "result",
and `tools`. It writes a Move as a whole reply or as a stream's events. A request that the real
provider would reject raises strict.Rejected.
"""

import json
from dataclasses import dataclass

import strict


@dataclass
class Move:
    """A reply: text, or a call whose arguments are a dict or, for a custom tool, a string."""

    number: int
    text: str = ""
    tool: str = ""
    arguments: object = None
    beside: object = None  # the arguments of a second call of that tool

    def calls(self):
        """A number for each call's ids, and its arguments."""
        both = (str(self.number), self.arguments), (f"{self.number}b", self.beside)
        return [call for call in both if self.tool and call[1] is not None]


@dataclass
class Tokens:
    """Counts that do not overlap, which each API then sums in its own way."""

    fresh: int
    cached: int
    visible: int
    reasoning: int


def texts_in(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or [] if "text" in part]


def halves(text):
    return text[:len(text) // 2], text[len(text) // 2:]


def named_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def data_event(value):
    return f"data: {json.dumps(value)}\n\n"


def safeguard_results(request, calls):
    """The verdicts that Claude Code's auto mode asks for: nothing is flagged."""
    verdicts = {call["id"]: {"type": "evaluated", "outcome": "not_flagged"} for call in calls}
    results = [{"type": asked["type"], "status": {"type": "available", "tool_uses": verdicts}}
               for asked in request.get("safeguards", [])]
    return {"safeguard_results": results} if results else {}


class Anthropic:
    def __init__(self, request, _path):
        self.request = request = strict.whole_thread(request)
        strict.check_anthropic(request)
        self.model, self.streams = request["model"], request.get("stream")
        self.tools = [tool["name"] for tool in request.get("tools", [])]
        self.heard = []
        for content in (m["content"] for m in request["messages"] if m["role"] == "user"):
            self.heard += [("user", text) for text in texts_in(content)]
            for block in [] if isinstance(content, str) else content:
                if block["type"] == "tool_result":
                    self.heard.append(("result", "".join(texts_in(block["content"]))))

    def reply(self, move, tokens):
        calls = [{"type": "tool_use", "id": f"toolu_{number}", "name": move.tool, "input": given}
                 for number, given in move.calls()]
        content = []
        for block in calls or [{"type": "text", "text": move.text}]:
            signature = strict.signature_after(self.request["messages"], content)
            content += [{"type": "thinking", "thinking": "Hm.", "signature": signature}, block]
        reply = {
            **safeguard_results(self.request, calls),
            "id": f"msg_{move.number}", "type": "message", "role": "assistant", "model": self.model,
            "content": content,
            "stop_reason": "tool_use" if move.tool else "end_turn", "stop_sequence": None,
            "usage": {"input_tokens": tokens.fresh, "cache_read_input_tokens": tokens.cached,
                      "cache_creation_input_tokens": 0,
                      "output_tokens": tokens.visible + tokens.reasoning},
        }
        strict.hold_thread(self.request, reply)
        return reply

    def events(self, reply):
        usage = reply["usage"]
        last = {key: reply[key] for key in ("stop_reason", "stop_sequence", "safeguard_results")
                if key in reply}
        yield named_event("message_start", message={
            **reply, **dict.fromkeys(last), "content": [], "usage": {**usage, "output_tokens": 1}})
        for index, block in enumerate(reply["content"]):
            if block["type"] == "tool_use":
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": half}
                          for half in halves(json.dumps(block["input"]))]
            else:
                empty = {field: "" for field in block if field != "type"}
                deltas = [{"type": field + "_delta", field: block[field]} for field in empty]
            if block["type"] == "thinking":
                deltas[0]["estimated_tokens"] = 50
            yield named_event("content_block_start", index=index, content_block={**block, **empty})
            for delta in deltas:
                yield named_event("content_block_delta", index=index, delta=delta)
            yield named_event("content_block_stop", index=index)
        yield named_event("message_delta", usage={"output_tokens": usage["output_tokens"]},
                          delta=last)
        yield named_event("message_stop")


class Chat:
    def __init__(self, request, _path):
        strict.check_chat(request)
        self.model, self.streams = request["model"], request.get("stream")
        self.streams_usage = request.get("stream_options", {}).get("include_usage")
        self.tools = [tool["function"]["name"] for tool in request.get("tools", [])]
        kinds = {"user": "user", "tool": "result"}
        self.heard = [(kinds[m["role"]], text) for m in request["messages"] if m["role"] in kinds
                      for text in texts_in(m["content"])]

    def reply(self, move, tokens):
        message = {"role": "assistant", "content": move.text or None, "refusal": None}
        if move.tool:
            function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
            message["tool_calls"] = [
                {"id": f"call_{move.number}", "type": "function", "function": function}]
        read, written = tokens.fresh + tokens.cached, tokens.visible + tokens.reasoning
        return {
            "id": f"chatcmpl-{move.number}", "object": "chat.completion", "created": 1,
            "model": self.model,
            "choices": [{"index": 0, "message": message,
                         "finish_reason": "tool_calls" if move.tool else "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written,
                      "total_tokens": read + written,
                      "prompt_tokens_details": {"cached_tokens": tokens.cached},
                      "completion_tokens_details": {"reasoning_tokens": tokens.reasoning}},
        }

    def events(self, reply):
        choice = reply["choices"][0]
        deltas = [{"role": "assistant"}]
        if text := choice["message"]["content"]:
            deltas += [{"content": half} for half in halves(text)]
        for call in choice["message"].get("tool_calls", []):
            first, second = halves(call["function"]["arguments"])
            opening = {**call, "function": {**call["function"], "arguments": first}}
            deltas += [{"tool_calls": [{"index": 0, **piece}]}
                       for piece in (opening, {"function": {"arguments": second}})]
        chunk = {**reply, "object": "chat.completion.chunk", "usage": None}
        for delta in [*deltas, {}]:
            reason = None if delta else choice["finish_reason"]
            yield data_event(
                {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
        if self.streams_usage:
            yield data_event({**chunk, "choices": [], "usage": reply["usage"]})
        yield "data: [DONE]\n\n"


def tool_names(declarations):
    """Codex nests its tools in namespaces."""
    for tool in declarations:
        yield tool.get("name", tool.get("type"))
        yield from tool_names(tool.get("tools", []))


class Responses:
    def __init__(self, request, _path):
        self.model, self.streams = request["model"], request.get("stream")
        strict.check_responses(request)
        self.request, items = request, strict.whole_items(request)
        self.tools = [name for holder in (request, *items)
                      for name in tool_names(holder.get("tools", []))]
        self.heard = []
        for item in items:
            if item.get("role") == "user":
                self.heard += [("user", text) for text in texts_in(item["content"])]
            elif item.get("type", "").endswith("_call_output"):
                self.heard.append(("result", "".join(texts_in(item["output"]))))

    def reply(self, move, tokens):
        number = move.number
        items = [self.call(move.tool, *call) for call in move.calls()]
        if not items:
            part = {"type": "output_text", "annotations": [], "logprobs": [], "text": move.text}
            items = [{"id": f"msg_{number}", "type": "message", "status": "completed",
                      "role": "assistant", "content": [part]}]
        thought = {"id": f"rs_{number}", "type": "reasoning", "summary": [],
                   "encrypted_content": f"sealed{number}"}
        read, written = tokens.fresh + tokens.cached, tokens.visible + tokens.reasoning
        reply = {
            "id": f"resp_{number}", "object": "response", "created_at": 1, "status": "completed",
            "model": self.model, "output": [thought, *items],
            "store": self.request.get("store", True),
            "usage": {"input_tokens": read, "output_tokens": written,
                      "total_tokens": read + written,
                      "input_tokens_details": {"cached_tokens": tokens.cached},
                      "output_tokens_details": {"reasoning_tokens": tokens.reasoning}},
        }
        strict.hold_items(self.request, reply)
        return reply

    @staticmethod
    def call(tool, number, given):
        call = {"status": "completed", "call_id": f"call_{number}", "name": tool}
        if isinstance(given, str):
            return {"id": f"ctc_{number}", "type": "custom_tool_call", **call, "input": given}
        return {"id": f"fc_{number}", "type": "function_call", **call,
                "arguments": json.dumps(given)}

    def events(self, reply):
        for number, (kind, fields) in enumerate(self.steps(reply)):
            yield named_event("response." + kind, sequence_number=number, **fields)

    @staticmethod
    def steps(reply):
        yield "created", {"response": {**reply, "status": "in_progress", "output": [],
                                       "usage": None}}
        for index, item in enumerate(reply["output"]):
            empty = {name: type(item[name])() for name in ("content", "arguments", "input")
                     if name in item}
            yield "output_item.added", {"output_index": index, "item": {**item, **empty}}
            place = {"output_index": index, "item_id": item["id"]}
            for part in item.get("content", []):
                yield "content_part.added", {**place, "content_index": 0,
                                             "part": {**part, "text": ""}}
                for half in halves(part["text"]):
                    yield "output_text.delta", {**place, "content_index": 0, "delta": half}
            if "arguments" in item:
                yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": reply}


class Gemini:
    def __init__(self, request, path):
        strict.check_gemini(request)
        self.model, method = path.split("/")[-1].split(":")
        self.streams = method == "streamGenerateContent"
        self.tools = [function["name"] for tool in request.get("tools", [])
                      for function in tool.get("functionDeclarations", [])]
        self.heard = []
        for content in request["contents"]:
            for part in content["parts"] if content.get("role") != "model" else []:
                if "functionResponse" in part:
                    response = part["functionResponse"]["response"]
                    self.heard.append(("result", response.get("output") or response["content"]))
                elif "text" in part:
                    self.heard.append(("user", part["text"]))

    def reply(self, move, tokens):
        parts = [{"functionCall": {"name": move.tool, "args": given}} for _, given in move.calls()]
        if parts:
            parts[0]["thoughtSignature"] = "c2lnbmVk"
        parts = parts or [{"text": move.text}]
        read = tokens.fresh + tokens.cached
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP",
                            "index": 0}],
            "usageMetadata": {"promptTokenCount": read, "cachedContentTokenCount": tokens.cached,
                              "candidatesTokenCount": tokens.visible,
                              "thoughtsTokenCount": tokens.reasoning,
                              "totalTokenCount": read + tokens.visible + tokens.reasoning},
            "modelVersion": self.model, "responseId": f"gem{move.number}",
        }

    def events(self, reply):
        candidate = reply["candidates"][0]
        if text := candidate["content"]["parts"][0].get("text"):
            first, last = ({"role": "model", "parts": [{"text": half}]} for half in halves(text))
            so_far = {"promptTokenCount": reply["usageMetadata"]["promptTokenCount"]}
            yield data_event(
                {**reply, "candidates": [{"content": first, "index": 0}], "usageMetadata": so_far})
            candidate = {**candidate, "content": last}
        yield data_event({**reply, "candidates": [candidate]})
