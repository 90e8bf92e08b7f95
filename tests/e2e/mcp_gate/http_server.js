// The other host. /1, /1json, /sse and /2 are MCP servers, which note each call in $SCRATCH/calls.
// /sink answers with the hash of the body, and /v1/messages is a model that calls one tool.
const { createHash, randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { Readable } = require("node:stream");
const { buffer, json } = require("node:stream/consumers");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const streamable = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { createMcpHandler } = require("@modelcontextprotocol/server");
const { makeServer } = require("./tools.js");

const { SCRATCH, SSL_CERT_FILE } = process.env;
const note = (call) => fs.appendFileSync(`${SCRATCH}/calls`, `${call}\n`);
const sessions = new Map();
const modern = createMcpHandler(() => makeServer("2", note));

async function serveFirst(request, response, enableJsonResponse) {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new streamable.StreamableHTTPServerTransport({
      enableJsonResponse,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await makeServer("1", note).connect(transport);
  }
  await transport.handleRequest(request, response);
}

async function serveSecond(request, response, url) {
  const { method, headers } = request;
  const body = method === "POST" ? await buffer(request) : undefined;
  const reply = await modern.fetch(new Request(url, { method, headers, body }));
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  Readable.from(reply.body ?? []).pipe(response);
}

// Calls the tool that the prompt names, and then repeats its result and the tools on offer.
async function serveModel(request, response) {
  const { messages, tools = [], model } = await json(request);
  const parts = messages.flatMap((message) => message.content);
  const result = parts.find((part) => part.type === "tool_result");
  const name = JSON.stringify(messages).match(/CALL (\w+)/)?.[1];
  const offered = tools.map((tool) => tool.name).filter((each) => each.startsWith("mcp__"));
  const calls = !result && offered.includes(name);
  const send = (type, rest) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`);
  const usage = { input_tokens: 1, output_tokens: 1 };
  response.writeHead(200, { "content-type": "text/event-stream" });
  const message = { id: randomUUID(), type: "message", role: "assistant", model, content: [] };
  send("message_start", { message: { ...message, usage } });
  const [content_block, delta] = calls
    ? [
        { type: "tool_use", id: "toolu_1", name, input: {} },
        { type: "input_json_delta", partial_json: '{"text":"hello"}' },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: `${JSON.stringify(result?.content)} ${offered}` },
      ];
  send("content_block_start", { index: 0, content_block });
  send("content_block_delta", { index: 0, delta });
  send("content_block_stop", { index: 0 });
  send("message_delta", { delta: { stop_reason: calls ? "tool_use" : "end_turn" }, usage });
  send("message_stop", {});
  response.end();
}

const routes = {
  "/1": (request, response) => serveFirst(request, response, false),
  "/1json": (request, response) => serveFirst(request, response, true),
  "/2": serveSecond,
  "/sse": (request, response) => {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return makeServer("1", note).connect(transport);
  },
  "/messages": (request, response, url) =>
    sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response),
  "/v1/messages": serveModel,
  "/key": (request, response) => response.end(`${request.headers.authorization?.length} letters`),
  "/duplex": (request, response) => request.pipe(response),
  "/sink": async (request, response) => {
    const body = await buffer(request);
    note(`sink ${body.length}`);
    response.end(`${createHash("sha256").update(body).digest("hex")}\n`);
  },
};

async function serve(request, response) {
  const url = new URL(request.url, "http://localhost");
  try {
    if (url.pathname in routes) await routes[url.pathname](request, response, url);
    else response.writeHead(404).end();
  } catch {
    response.destroy();
  }
}

const tls = { key: fs.readFileSync(`${SCRATCH}/key.pem`), cert: fs.readFileSync(SSL_CERT_FILE) };
if (process.argv[2]) {
  require("node:http").createServer(serve).listen(process.argv[2], "127.0.0.1", console.log);
} else {
  require("node:https").createServer(tls, serve).listen(443, "0.0.0.0", console.log);
}
