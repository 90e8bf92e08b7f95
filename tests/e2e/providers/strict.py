"""What the real providers are documented to reject in a history.

Each check_ function takes a request's body and raises Rejected. They know nothing of routes, keys
or framing, so any stand-in can use them.
"""

import hashlib
import json
import re

BLOCK_MEMBERS = {
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "text": {"text", "citations", "cache_control"},
    "tool_use": {"id", "name", "input", "caller", "toolset_name", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "toolset_name", "cache_control"},
}
GEMINI_SIGNATURES = {"c2lnbmVk", "skip_thought_signature_validator"}
# What the sandboxes in tests/e2e/released hold, which was signed without regard to its place.
RELEASED_SIGNATURE = re.compile(r"signed\d{1,3}")
THREADS = {}  # by a reply's id: its request, with that reply as the last message
ITEMS = {}  # by an output item's id: the item, and whether it is stored
FOLLOWERS = {}  # by a reasoning item's id: the id of the item that came next
REASONS = {}  # by an item's id: the id of the reasoning that led to it


class Rejected(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Rejected(message, status)


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature_after(messages, blocks):
    """For thinking that follows these messages and, within its own, these blocks."""
    before = [block for message in messages if message["role"] != "system"
              for block in blocks_of(message)] + blocks
    said = [[block.get(key) for key in ("type", "text", "thinking", "id", "tool_use_id")]
            for block in before]
    return "signed" + hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16]


def whole_thread(request):
    """The request with all that the thread it continues holds."""
    previous = (request.get("thread") or {}).get("previous_message_id")
    if not previous:
        return request
    require(previous in THREADS, "no such thread", 404)
    require(not {"system", "tools"} & set(request), "a thread keeps its system and tools")
    held = THREADS[previous]
    return {**request, "tools": held.get("tools", []),
            "messages": held["messages"] + request["messages"]}


def hold_thread(request, reply):
    if request.get("thread"):
        said = {"role": "assistant", "content": reply["content"]}
        THREADS[reply["id"]] = {**request, "messages": [*request["messages"], said]}


def check_pairs(steps):
    """Each step is a role, and the ids of its calls or results. One role's steps in a row merge."""
    waiting, last = [], None
    for role, ids in steps:
        if role == "model":
            require(last == role or not waiting, f"calls without results: {waiting}")
            waiting += ids
        for name in ids if role != "model" else []:
            require(name in waiting, f"a result without its call: {name}")
            waiting.remove(name)
        last = role
    require(not waiting, f"calls without results: {waiting}")


def check_anthropic(request):
    messages = request["messages"]
    for place, message in enumerate(messages):
        blocks = blocks_of(message)
        for index, block in enumerate(blocks):
            where = f"messages.{place}.content.{index}"
            extra = set(block) - {"type"} - BLOCK_MEMBERS.get(block["type"], set(block))
            require(not extra, f"{where}: unknown members {sorted(extra)}")
            if block["type"] == "thinking" and not RELEASED_SIGNATURE.fullmatch(block["signature"]):
                require(block["signature"] == signature_after(messages[:place], blocks[:index]),
                        f"{where}: Invalid `signature` in `thinking` block")
    check_pairs(
        ("model" if message["role"] == "assistant" else "user",
         [block.get("id") or block["tool_use_id"] for block in blocks_of(message)
          if block["type"] in ("tool_use", "tool_result")])
        for message in messages)


def check_chat(request):
    check_pairs(
        ("model", [call["id"] for call in message.get("tool_calls") or []])
        if message["role"] == "assistant"
        else ("user", [message["tool_call_id"]] if message["role"] == "tool" else [])
        for message in request["messages"])


def hold_items(request, reply):
    reason = None
    for item, following in zip(reply["output"], [*reply["output"][1:], {}]):
        ITEMS[item["id"]] = item, request.get("store", True)
        if item["type"] == "reasoning":
            reason = item["id"]
            FOLLOWERS[reason] = following.get("id")
        else:
            REASONS[item["id"]] = reason


def whole_items(request):
    """The request's input, with the stored item in each reference's place."""
    if isinstance(request["input"], str):
        return [{"role": "user", "content": request["input"]}]
    items = []
    for item in request["input"]:
        if item.get("type") == "item_reference":
            stored, is_stored = ITEMS.get(item["id"], (None, False))
            require(is_stored, f"no item {item['id']} is stored", 404)
            item = stored
        items.append(item)
    return items


def check_responses(request):
    items = whole_items(request)
    ids = [item.get("id") for item in items]
    for name, following in zip(ids, [*ids[1:], None]):
        require(len(name or "") <= 64, "an id is too long")
        require(FOLLOWERS.get(name, following) == following,
                f"{name} was provided without its required following item")
        require(REASONS.get(name, name) in ids,
                f"{name} was provided without its required reasoning item")
    check_pairs(("user" if item["type"].endswith("_output") else "model", [item["call_id"]])
                for item in items if "call_id" in item)


def check_gemini(request):
    steps = []
    for content in request["contents"]:
        calls = [part for part in content["parts"] if "functionCall" in part]
        require(not calls or calls[0].get("thoughtSignature") in GEMINI_SIGNATURES,
                "the first call of a step has no thought signature")
        steps.append((content.get("role", "user"),
                      [part[key]["name"] for part in content["parts"]
                       for key in ("functionCall", "functionResponse") if key in part]))
    check_pairs(steps)
