// Drives the MCP server with an official SDK. Usage: SCENE 1|2 tcp|ARGUMENTS_OF_PADDOCK_MCP...
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");

const [scene, major, ...args] = process.argv.slice(2);
const old = major === "1";
const paddock = (...words) => execFileSync("paddock", words, { encoding: "utf8" });

function transport() {
  if (args[0] === "tcp") {
    const { StreamableHTTPClientTransport } = require(
      `@modelcontextprotocol/${old ? "sdk/client/streamableHttp.js" : "client"}`,
    );
    const url = new URL("https://127.0.0.1:7443/v1/sandboxes/box/mcp");
    const headers = { authorization: "Bearer made-up-runner" };
    return new StreamableHTTPClientTransport(url, { requestInit: { headers } });
  }
  const { StdioClientTransport } = require(
    `@modelcontextprotocol/${old ? "sdk/client/stdio.js" : "client/stdio"}`,
  );
  return new StdioClientTransport({ command: "paddock", args: ["mcp", ...args], env: process.env });
}

const { Client } = require(`@modelcontextprotocol/${old ? "sdk/client/index.js" : "client"}`);
const client = new Client(
  { name: "test", version: "1" },
  old ? {} : { versionNegotiation: { mode: { pin: "2026-07-28" } } },
);

function call(name, input, options) {
  const params = { name, arguments: input };
  return old ? client.callTool(params, undefined, options) : client.callTool(params, options);
}

async function fails(name, input, pattern) {
  const result = await call(name, input);
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, pattern);
}

const data = async (name, input) => (await call(name, input)).structuredContent;
const toolNames = async () => (await client.listTools()).tools.map((tool) => tool.name);

async function approvals(count) {
  for (;;) {
    const lines = paddock("approvals", "--json").split("\n").filter(Boolean);
    const open = lines.map((line) => JSON.parse(line)).filter(({ waiting }) => waiting > 0);
    if (open.length === count) return open;
    await pause(20);
  }
}

async function tools() {
  assert.deepEqual(await toolNames(), ["exec", "read_file", "write_file", "list_files"]);
  assert.deepEqual(await data("exec", { command: "cat; echo out; echo err >&2; exit 3" }), {
    exit_code: 3,
    stdout: "out\n",
    stderr: "err\n",
    timed_out: false,
    truncated: false,
  });
  const long = await data("exec", { command: "seq 300000; printf '\\377'" });
  assert(long.truncated && long.stdout.length < 70000);
  assert.match(long.stdout, /^1\n2\n[^]*bytes left out[^]*300000\n/);
  await fails("exec", { command: "sleep 299", timeout_seconds: 1 }, /time ran out/);
  while ((await data("exec", { command: "pgrep -xf 'sleep 299'" })).exit_code === 0) await pause(20);

  const text = `a${"é".repeat(200000)}\0\r\n`;
  await call("write_file", { path: "new/-a b", content: text });
  assert.equal(fs.readFileSync("new/-a b", "utf8"), text);
  const first = await data("read_file", { path: "new/-a b" });
  const rest = await data("read_file", { path: "new/-a b", offset: first.next_offset });
  assert(first.content + rest.content === text && rest.next_offset === null);
  await call("write_file", { path: "new/bytes", content: "/wD+", encoding: "base64" });
  assert.deepEqual(await data("read_file", { path: "new/bytes" }), {
    content: "/wD+",
    encoding: "base64",
    next_offset: null,
  });
  assert.deepEqual((await data("list_files", { path: "new" })).entries, [
    { name: "-a b", type: "file", size: 400004 },
    { name: "bytes", type: "file", size: 3 },
  ]);

  fs.writeFileSync(`${process.env.HOME}/private`, "of the host");
  await fails("read_file", { path: `${process.env.HOME}/private` }, /no such file/);
  await fails("exec", { command: "true", cwd: "/" }, /no argument cwd/);
  await fails("exec", { command: ["true"] }, /must be of the type string/);
  await assert.rejects(call("other", {}), /no tool/);
}

async function gate() {
  assert.deepEqual(await toolNames(), ["exec", "read_file", "list_files"]);
  await fails("write_file", { path: "written", content: "" }, /refused.*denies/);

  let onprogress;
  const progress = new Promise((resolve) => (onprogress = resolve));
  const approved = call("exec", { command: "touch approved" }, { onprogress });
  assert.equal((await progress).message, "waiting for approval");
  assert.equal((await data("exec", { command: "ls approved" })).exit_code, 2);
  paddock("approve", (await approvals(1))[0].id);
  assert.equal((await approved).isError, false);

  const denied = fails("exec", { command: "touch denied" }, /not today/);
  paddock("deny", (await approvals(1))[0].id, "--reason", "not today");
  await denied;

  const control = new AbortController();
  const cancelled = call("exec", { command: "touch cancelled" }, { signal: control.signal });
  await approvals(1);
  control.abort();
  await assert.rejects(cancelled);
  await approvals(0);
  const made = ["approved", "written", "denied", "cancelled"].filter((n) => fs.existsSync(n));
  assert.deepEqual(made, ["approved"]);
  fs.unlinkSync("approved");
}

async function main() {
  setTimeout(() => assert.fail("it took too long"), 90000).unref();
  await client.connect(transport());
  await { tools, gate }[scene]();
  await client.close();
}

main();
