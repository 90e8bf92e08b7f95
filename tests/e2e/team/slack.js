// A stand-in for Slack's Web API, Socket Mode and Events API. It enforces the documented limits, and
// notes each breach. Tests drive it through the methods that begin with "test.".
const { createHmac, randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { WebSocketServer } = require("ws");

const state = { messages: [], uploads: [], breaches: [], acks: 0, limited: 0, sockets: 0 };
const sockets = new Set();
const waiting = new Map();
const tickets = new Set();
const lastPost = new Map();
const written = []; // by people and other apps
const files = new Map();
const manifest = fs.readFileSync(`${__dirname}/../../../examples/team-agent/slack-manifest.yaml`, "utf8");
const scopes = new Set(manifest.match(/\b\w+:(read|write|history)\b/g));
const scopeOf = {
  "conversations.replies": "channels:history",
  "files.info": "files:read",
  "files.getUploadURLExternal": "files:write",
  "files.completeUploadExternal": "files:write",
};
const botToken = "xoxb-made-up-bot-token";
let updates = [];
let clock = 1000;
let closedUntil = 0;
let limitNext = false;
let delayNext = false;
let lastPress;

const timestamp = () => `1700000000.${String(clock++).padStart(6, "0")}`;
const refuse = (error) => (state.breaches.push(error), { ok: false, error });

const isSoundButton = ({ text, value }) =>
  text.type === "plain_text" && text.text.length <= 75 && typeof value === "string" && value.length <= 2000;

// Who the bot is, by how the app was installed: in a lone workspace, in one of a Grid, or in a whole Grid.
const installs = {
  alone: { enterprise_id: null, team_id: "T0TEAM", is_enterprise_install: false },
  workspace: { enterprise_id: "E0GRID", team_id: "T0TEAM", is_enterprise_install: false },
  organisation: { enterprise_id: "E0GRID", team_id: null, is_enterprise_install: true },
};

function faultOf({ text = "", blocks = [] }) {
  if (!text && blocks.length === 0) return "no_text";
  if (text.length > 4000) return "msg_too_long";
  const isSound = ({ text, elements = [] }) =>
    (!text || (text.text.length > 0 && text.text.length <= 3000)) &&
    (!text || !((text.type === "mrkdwn" ? "emoji" : "verbatim") in text)) &&
    elements.length <= 25 &&
    elements.every(isSoundButton);
  const isRich = ({ type }) => type === "rich_text";
  const isFilled = ({ text, elements }) => (elements ? elements.length > 0 && elements.every(isFilled) : text);
  if (JSON.stringify(blocks.filter(isRich)).length > 13000) return "msg_blocks_too_long";
  return blocks.length <= 50 && blocks.every((b) => (isRich(b) ? isFilled(b) : isSound(b))) ? "" : "invalid_blocks";
}

// Sends until it is acknowledged, three more times at most.
async function deliver(type, payload, url) {
  for (let attempt = 0; attempt < 4; attempt++) {
    const isTaken = await (url ? post(url, type, payload, attempt) : push(type, payload, attempt));
    if (isTaken) return { ok: ++state.acks > 0 };
    state.breaches.push("no acknowledgement within 3 s");
  }
  return { ok: false };
}

function push(type, payload, retry_attempt) {
  const envelope_id = randomUUID();
  const envelope = { envelope_id, type, payload, retry_attempt, accepts_response_payload: false };
  [...sockets].at(-1)?.send(JSON.stringify(envelope));
  return new Promise((resolve) => {
    waiting.set(envelope_id, resolve);
    setTimeout(resolve, 3000);
  });
}

async function post(url, type, payload, attempt) {
  const json = JSON.stringify(payload);
  const isForm = type === "interactive";
  const body = isForm ? `${new URLSearchParams({ payload: json })}` : json;
  const time = Math.floor(Date.now() / 1000);
  const mac = createHmac("sha256", "made-up-signing").update(`v0:${time}:${body}`).digest("hex");
  const headers = {
    "content-type": `application/${isForm ? "x-www-form-urlencoded" : "json"}`,
    "x-slack-request-timestamp": time,
    "x-slack-signature": `v0=${mac}`,
    ...(attempt > 0 && { "x-slack-retry-num": attempt }),
  };
  const signal = AbortSignal.timeout(3000);
  return fetch(url, { method: "POST", headers, body, signal }).then((reply) => reply.ok, () => false);
}

// A file that somebody attaches. Its bytes are those of `path`, or else `text`.
function addFile({ path, text = "", ...given }) {
  const id = `F${clock++}`;
  const bytes = path ? fs.readFileSync(path) : Buffer.from(text);
  const url_private = `https://files.slack.com/files-pri/T0TEAM-${id}/file`;
  const file = { id, size: bytes.length, mode: "hosted", is_external: false, url_private, ...given };
  files.set(id, { file, bytes });
  return file;
}

// A page may be shorter than was asked for, and each begins with the thread's first message.
function replies({ channel, ts, oldest = "0", latest = "9", limit = 1000, cursor }) {
  const own = state.messages.filter((m) => !m.ephemeral).map((m) => ({ ...m, user: "U0BOT", bot_id: "B0BOT" }));
  const all = [...written, ...own].filter((m) => m.channel === channel).sort((a, b) => a.ts.localeCompare(b.ts));
  const first = all.find((m) => m.ts === ts);
  if (!first) return { ok: false, error: "thread_not_found" };
  if (!(limit > 0 && limit <= 1000)) return refuse("invalid_limit");
  const start = cursor ? Number(atob(cursor).replace("next:", "")) : 0;
  if (Number.isNaN(start)) return refuse("invalid_cursor");
  const rest = all.filter((m) => m.thread_ts === ts && m.ts > oldest && m.ts < latest);
  const end = start + Math.min(limit, 50);
  const has_more = end < rest.length;
  const response_metadata = { next_cursor: has_more ? btoa(`next:${end}`) : "" };
  return { ok: true, messages: [first, ...rest.slice(start, end)], has_more, response_metadata };
}

const methods = {
  "conversations.replies": replies,
  "files.info": ({ file }) => (files.has(file) ? { ok: true, file: files.get(file).file } : refuse("file_not_found")),
  "files.getUploadURLExternal"({ filename, length }) {
    if (!filename || !(length > 0)) return refuse("invalid_arguments");
    const id = `F${clock++}`;
    files.set(id, { file: { id, name: filename, size: Number(length) } });
    return { ok: true, file_id: id, upload_url: `https://files.slack.com/upload/v1/${id}` };
  },
  "files.completeUploadExternal"({ files: list, channel_id, thread_ts }) {
    const entries = JSON.parse(list).map(({ id }) => files.get(id));
    if (!entries.every((entry) => entry?.bytes && !entry.isComplete)) return refuse("file_not_found");
    for (const entry of entries) {
      entry.isComplete = true;
      state.uploads.push({ name: entry.file.name, channel_id, thread_ts, base64: entry.bytes.toString("base64") });
    }
    return { ok: true, files: entries.map(({ file }) => ({ id: file.id, title: file.name })) };
  },
  "test.revoke": ({ scope }) => ({ ok: scopes.delete(scope) }),
  // Messages that were written while the app was not listening.
  "test.fill"({ count, text, ...given }) {
    for (let i = 1; i <= count; i++)
      written.push({ channel: "C0SUPPORT", user: "U0ANYONE", ts: timestamp(), text: `${i} ${text}`, ...given });
    return { ok: true };
  },
  "auth.test": () => ({ ok: true, user_id: "U0BOT", bot_id: "B0BOT", team_id: "T0TEAM" }),
  "apps.connections.open"() {
    const ticket = randomUUID();
    tickets.add(ticket);
    return { ok: true, url: `wss://wss-primary.slack.com/link/?ticket=${ticket}` };
  },
  "chat.postMessage"(message) {
    if (Date.now() - (lastPost.get(message.channel) ?? 0) < 500) return refuse("ratelimited");
    if (faultOf(message)) return refuse(faultOf(message));
    lastPost.set(message.channel, Date.now());
    const ts = timestamp();
    state.messages.push({ ...message, ts, past: [], arrived: Date.now() });
    return { ok: true, channel: message.channel, ts };
  },
  "chat.postEphemeral"(message) {
    state.messages.push({ ...message, ephemeral: true, past: [] });
    return { ok: true, message_ts: timestamp() };
  },
  "chat.update"(change) {
    updates = [...updates.filter((time) => time > Date.now() - 60_000), Date.now()];
    if (updates.length > 50) return refuse("ratelimited");
    const message = state.messages.find((m) => m.ts === change.ts && m.channel === change.channel);
    if (!message || faultOf(change)) return refuse(faultOf(change) || "message_not_found");
    message.past.push(message.text);
    Object.assign(message, change);
    return { ok: true, channel: change.channel, ts: change.ts };
  },
  "test.state": () => ({ ...state, open: sockets.size }),
  "test.limit": () => ({ ok: (limitNext = true) }),
  "test.delay": () => ({ ok: (delayNext = true) }),
  "test.disconnect"({ abruptly }) {
    for (const socket of sockets) {
      if (!abruptly) socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
      setTimeout(() => socket.terminate(), abruptly ? 0 : 2000);
    }
    return { ok: true };
  },
  // A mention comes twice: as itself, and as a message. `shared` is for a channel that has outsiders.
  async "test.say"({ url, install = "alone", shared, ...given }) {
    const event = { channel: "C0SUPPORT", user: "U0STAFF", team: "T0TEAM", ts: timestamp(), ...given };
    if (event.files) Object.assign(event, { files: JSON.parse(event.files).map(addFile), subtype: "file_share" });
    if (event.attachments) event.attachments = JSON.parse(event.attachments);
    if (!written.some((m) => m.ts === event.ts)) written.push(event);
    const authorizations = [{ ...installs[install], user_id: "U0BOT", is_bot: true }];
    const is_ext_shared_channel = Boolean(shared) || event.team === "T0OTHER";
    for (const type of event.text.includes("<@U0BOT>") ? ["app_mention", "message"] : ["message"]) {
      const payload = { type: "event_callback", team_id: event.team, event_id: randomUUID(), is_ext_shared_channel };
      await deliver("events_api", { ...payload, authorizations, event: { ...event, type } }, url);
    }
    return { ok: true, ts: event.ts };
  },
  // With `late`, it is the button of the last press, on a screen that has not caught up.
  "test.press"({ url, user, button, late }) {
    const buttonOf = (m) => m.blocks?.at(-1)?.elements?.find((one) => one.action_id === button);
    const message = late ? lastPress : structuredClone(state.messages.findLast(buttonOf));
    const action = buttonOf((lastPress = message));
    const place = { team: { id: "T0TEAM" }, channel: { id: message.channel }, message };
    const payload = { type: "block_actions", user: { id: user }, ...place };
    return deliver("interactive", { ...payload, actions: [{ ...action, block_id: "b" }] }, url);
  },
};

async function answer(request, body) {
  const name = request.url.replace("/api/", "");
  const isJson = body.startsWith("{");
  const given = isJson ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
  if (typeof given.blocks === "string") given.blocks = JSON.parse(given.blocks);
  if (name.startsWith("test.")) return methods[name](given);
  const token = name.startsWith("apps.") ? "xapp-made-up-app-token" : botToken;
  if (request.headers.authorization !== `Bearer ${token}`) return refuse("invalid_auth");
  if (name in scopeOf && !scopes.has(scopeOf[name])) return { ok: false, error: "missing_scope", needed: scopeOf[name] };
  // Not all of these read JSON.
  if (name in scopeOf && request.headers["content-type"] !== "application/x-www-form-urlencoded")
    return refuse("invalid_arguments");
  if (name === "chat.postMessage" && delayNext) {
    delayNext = false;
    await new Promise((resolve) => setTimeout(resolve, 900));
  }
  if (name === "chat.postMessage" && Date.now() < closedUntil) return refuse("ratelimited");
  if (name === "chat.postMessage" && limitNext) {
    [limitNext, closedUntil] = [false, Date.now() + 2000];
    state.limited++;
    return { ok: false, error: "ratelimited" };
  }
  return methods[name]?.(given) ?? refuse("unknown_method");
}

exports.serve = async (request, response, body) => {
  const reply = await answer(request, body);
  if (reply.error === "ratelimited") response.writeHead(429, { "retry-after": 2 });
  else response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify(reply));
};

// An upload's bytes come raw or as a form.
async function uploaded({ headers }, body) {
  if (!headers["content-type"]?.startsWith("multipart/")) return body;
  const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
  return Buffer.from(await [...form.values()][0].arrayBuffer());
}

exports.serveFile = async (request, response, body) => {
  const entry = files.get(request.url.match(/F\d+/)?.[0]);
  if (!entry) return response.writeHead(404).end();
  if (request.method === "POST") {
    const bytes = await uploaded(request, body);
    if (bytes.length !== entry.file.size) return (refuse("wrong length"), response.writeHead(400).end());
    entry.bytes = bytes;
    return response.end(`OK - ${bytes.length}`);
  }
  const isAllowed = request.headers.authorization === `Bearer ${botToken}` && scopes.has("files:read");
  const location = isAllowed ? entry.file.moved_to : "https://slack.com/signin";
  if (location) return response.writeHead(302, { location }).end();
  response.writeHead(200, { "content-type": "application/octet-stream" }).end(entry.bytes);
};

exports.attach = (server) => {
  const verifyClient = ({ req }) => tickets.delete(new URL(req.url, "wss://x").searchParams.get("ticket"));
  new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
    sockets.add(socket);
    state.sockets++;
    socket.send(JSON.stringify({ type: "hello", num_connections: sockets.size }));
    const pings = setInterval(() => socket.ping("alive"), 1000);
    socket.on("message", (text) => waiting.get(JSON.parse(text).envelope_id)?.(true));
    socket.on("error", () => {});
    socket.on("close", () => (clearInterval(pings), sockets.delete(socket)));
  });
};
