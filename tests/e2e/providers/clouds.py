"""Stand-ins for Vertex AI, Foundry, Azure OpenAI, OpenRouter and, with "local", for Ollama.

They follow server.py's script, on each one's own routes, and take the key only where it does.
"""

import os
import re
import sys

import server
from apis import Anthropic, Chat, Gemini, Responses
from scripted_provider import with_tls

VERTEX = (r"(us-east5-aiplatform\.googleapis\.com/v1(beta1)?/projects/acme-1/locations/us-east5"
          r"|aiplatform\.googleapis\.com/v1(beta1)?/projects/acme-1/locations/global)/publishers")


class Malformed(Exception):
    pass


def claude_on_vertex(request, path):
    if "model" in request:
        raise Malformed("model: Extra inputs are not permitted")
    if request.pop("anthropic_version", None) != "vertex-2023-10-16":
        raise Malformed("anthropic_version: Field required")
    model, verb = re.search(r"/models/(.+):(\w+)$", path).groups()
    if bool(request.get("stream")) != (verb == "streamRawPredict"):
        raise Malformed("stream does not agree with the method")
    request.pop("anthropic_beta", None)
    return Anthropic({**request, "model": model}, path)


server.ROUTES.clear()
server.ROUTES.update({
    VERTEX + r"/anthropic/models/[^/]+:(streamR|r)awPredict": claude_on_vertex,
    VERTEX + r"/google/models/[^/]+:(streamG|g)enerateContent": Gemini,
    r"acme\.services\.ai\.azure\.com/anthropic/v1/messages": Anthropic,
    r"acme\.openai\.azure\.com/openai/v1/responses": Responses,
    r"(openrouter\.ai/api|localhost:11434)/v1/messages": Anthropic,
    r"(openrouter\.ai/api|localhost:11434)/v1/responses": Responses,
    r"(openrouter\.ai/api|localhost:11434|api\.groq\.com/openai)/v1/chat/completions": Chat,
})


class Clouds(server.Providers):
    def answer(self):
        try:
            super().answer()
        except Malformed as error:
            self.refuse(400, str(error))

    do_GET = do_POST = answer

    def keys_given(self, query):
        host = self.headers["Host"]
        keys = super().keys_given(query)
        if host.endswith(".azure.com") and self.headers["api-key"]:
            keys.add(self.headers["api-key"])
        # Google takes an access token in this one place, and as no key besides.
        if "aiplatform" in host and (self.headers["x-api-key"] or self.headers["x-goog-api-key"]):
            return set()
        return keys


class Ollama(server.Providers):
    OWN = {
        "/api/version": {"version": "0.30.0"},
        "/api/tags": {"models": [{"name": "tiny"}]},
        "/api/show": {"capabilities": ["tools"]},
        "/v1/models": {"object": "list", "data": [{"id": "tiny", "object": "model"}]},
    }

    def keys_given(self, _query):
        return {os.environ["KEY"]}

    def answer(self):
        if self.path not in self.OWN:
            super().answer()
            return
        self.rfile.read(int(self.headers.get("Content-Length", "0")))
        self.send_json(200, self.OWN[self.path])

    do_GET = do_POST = answer


if sys.argv[1:] == ["local"]:
    listener = server.Server(("127.0.0.1", 11434), Ollama)
else:
    listener = server.Server(("", 443), Clouds)
    with_tls(listener, str(server.SCRATCH / "leaf.pem"), str(server.SCRATCH / "key.pem"))
print("ready", flush=True)
listener.serve_forever()
