// Validates the contract that the daemon serves, and holds real requests and replies to it.
// The sandbox "box" is running, asks about every tool, and has had a turn.
const assert = require("node:assert/strict");
const SwaggerParser = require("@apidevtools/swagger-parser");
const Ajv = require(
  require.resolve("ajv/dist/2020", { paths: [require.resolve("@apidevtools/swagger-parser")] }),
);

const ajv = new Ajv({ strict: false, validateFormats: false });
const operations = new Map();

function send(path, options) {
  const headers = { authorization: "Bearer made-up-root" };
  return fetch(`https://127.0.0.1:7443${path}`, { headers, ...options });
}

function hold(value, schema, what) {
  assert(ajv.validate(schema, value), `${what}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
}

async function call(name, parameters = {}, body = undefined, status = undefined) {
  const operation = operations.get(name);
  operation.called = true;
  const query = { ...parameters };
  const path = operation.path.replace(/{(\w+)}/g, (_, key) => {
    delete query[key];
    return parameters[key] ?? "box";
  });
  for (const key of Object.keys(query)) assert(operation.parameters.some((p) => p.name === key));
  if (typeof body === "object" && !(body instanceof Blob)) {
    hold(body, operation.requestBody.content["application/json"].schema, name);
    body = JSON.stringify(body);
  }
  const reply = await send(`${path}?${new URLSearchParams(query)}`, {
    method: operation.method.toUpperCase(),
    body,
  });
  const text = await reply.text();
  const usual = Number(Object.keys(operation.responses)[0]);
  assert.equal(reply.status, status ?? usual, `${name}: ${text}`);
  const { content } = operation.responses[reply.status] ?? operation.responses.default;
  if (!content) return assert.equal(text, "");
  const { schema } = content[reply.headers.get("content-type")];
  if (!schema) return text;
  hold(JSON.parse(text), schema, name);
  return JSON.parse(text);
}

async function answerACall(how, scope) {
  const params = { name: "exec", arguments: { command: `echo ${how}` } };
  const result = call("callMcp", {}, { jsonrpc: "2.0", id: 1, method: "tools/call", params });
  let approvals = [];
  while (approvals.length === 0) ({ approvals } = await call("listApprovals"));
  await call(how, { id: approvals[0].id }, { scope });
  assert.equal((await result).result.isError, how === "deny");
}

async function driveCommands() {
  const { process: id } = await call("exec", {}, { command: ["sleep", "300"] });
  const it = { process: id };
  await call("writeInput", it, "typed");
  await call("resizeTerminal", it, { rows: 10, columns: 10 });
  await call("detach", it);
  await call("closeStream", it, { stream: 0 });
  await call("sendSignal", it, { signal: 9 });
  assert.equal((await call("waitForCommand", it)).exit_code, 137);
  assert.equal((await call("getCommand", it)).state, "ended");
  assert.equal((await call("listCommands")).processes.at(-1).process, id);
  assert.equal((await call("exec", {}, { command: ["cat"], stdin: "in", wait: true })).stdout, "in");
  await call("readOutput", { process: 999 }, undefined, 404);
  assert.match(await call("exec", {}, { command: ["echo", "out"], attach: true }), /out\n/);
  await call("writeFile", { path: "in/file", mode: "600" }, "text");
  assert.equal(await call("readFile", { path: "in/file", offset: 1 }), "ext");
  await call("writeArchive", { path: "out" }, await call("readArchive", { path: "in" }));
  await call("makeFolder", {}, { path: "made" });
  await call("moveFile", {}, { from: "made", to: "moved" });
  assert.equal((await call("inspectFile", { path: "moved" })).type, "folder");
  await call("deleteFile", { path: "moved" });
  await call("watchFiles", { path: "moved" }, undefined, 404);
  assert.equal((await call("listFiles", { path: "in" })).entries.length, 1);
}

async function driveCheckpoints() {
  await call("takeCheckpoint");
  assert((await call("listChanges", { patch: 1 })).files.length > 0);
  await call("fork", {}, { name: "fork" });
  const fork = { sandbox: "fork" };
  const { checkpoint, files } = await call("offerChanges", fork, {});
  assert(files.length > 0);
  assert.equal(await call("readContents", fork, { checkpoint, paths: ["in/file"] }), "text");
  const applied = { versions: { file: "first" } };
  assert.deepEqual(await call("noteApplied", fork, applied), applied);
  assert.match(await call("readCommits", fork, { known: [] }), /^\{"head":"[0-9a-f]{40}"/);
  assert((await call("undo", fork, { to: "start" })).files.length > 0);
  await call("createReplay", fork, { name: "replay" });
  await call("getReplay", { sandbox: "replay" });
  const exported = await send("/v1/sandboxes/box/export", { method: "POST" });
  const line = JSON.stringify({ name: "imported", project: process.cwd() });
  const body = new Blob([`${line}\n`, await exported.blob()]);
  await call("exportSandbox", {}, { to: "s3://no/where" }, 400);
  await call("previewImport", {}, new Blob(["{}\n", body.slice(line.length + 1)]));
  await call("importSandbox", {}, body);
  await call("getSync", {}, undefined, 409);
  await call("buildSnapshot", { snapshot: "base" });
  assert((await call("listSnapshots")).snapshots.length > 0);
  await call("removeSnapshot", { snapshot: "base" });
  assert((await call("prune", {}, { keep_bytes: 0, dry_run: true })).items.length > 0);
}

async function readEverything() {
  for (const [name, { method, called, parameters = [] }] of operations) {
    if (method !== "get" || called) continue;
    const samples = { words: "hello", turn: 1 };
    const needed = parameters.filter((p) => p.name in samples);
    const reply = await call(name, Object.fromEntries(needed.map((p) => [p.name, samples[p.name]])));
    // An empty list would fit any schema.
    for (const key of ["sandboxes", "events", "threads", "matches", "usage", "answers"]) {
      if (Array.isArray(reply[key])) assert(reply[key].length > 0, name);
    }
  }
}

async function main() {
  const contract = await SwaggerParser.validate(await (await send("/v1/openapi.json")).json());
  for (const [path, item] of Object.entries(contract.paths)) {
    for (const [method, operation] of Object.entries(item)) {
      assert(!operations.has(operation.operationId));
      operations.set(operation.operationId, { ...operation, path, method });
    }
  }
  await answerACall("approve", "once");
  await answerACall("deny", "sandbox");
  await driveCommands();
  await driveCheckpoints();
  await call("listTriggerRuns", {}, undefined, 403);
  await readEverything();
  await call("forgetAnswer", { id: (await call("listAnswers")).answers[0].id });
  await call("endMcpSession");
  await call("testTrigger", { trigger: "none" }, "{}", 403);
  await call("retryTriggerRun", { run: "1" }, undefined, 403);
  await call("allow", {}, { rules: ["allowed.example"] });
  await call("holdUnlisted", {}, { deciding: false });
  await call("publish", {}, { port: "8123" });
  await call("sharePort", {}, { port: 8123 }, 409);
  await call("setBudget", {}, { max_turns: 9, max_cost_usd: 1.5 });
  const catalogue = JSON.stringify({ "new-1": { cost: { input: 1, output: 2 } } });
  assert.deepEqual((await call("importPrices", {}, catalogue)).added, ["new-1"]);
  await call("resetPrices");
  await call("resendSecrets", {}, { secrets: {} });
  await call("revokeCredentials", {}, { credentials: ["anthropic"] });
  const secrets = { ANTHROPIC_API_KEY: process.env.KEY };
  await call("rotateCredentials", {}, { credentials: ["anthropic"], secrets });
  await call("freezeSandbox");
  await call("thawSandbox");
  if (operations.has("verifyTimelines")) await call("verifyTimelines", {}, {});
  await call("stopSandbox", {}, { grace_ms: 0 });
  await call("forgetTurns");
  await call("createSandbox", {}, { name: "new", project: process.cwd() });
  const seen = await call("previewJail", { sandbox: "new" }, { command: ["true"] });
  assert(seen.files.some((file) => file.access === "write"));
  await call("startSandbox", { sandbox: "new" }, { command: ["sleep", "300"] });
  assert((await call("setDeadline", { sandbox: "new" }, { lifetime_ms: 600000 })).deadline);
  await call("removeSandbox", { sandbox: "new", force: 1 });
  const untried = [...operations.values()].filter((operation) => !operation.called);
  assert.deepEqual(
    untried.map((operation) => operation.operationId),
    [],
  );
}

main();
