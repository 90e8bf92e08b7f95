const assert = require("node:assert/strict");
const fs = require("node:fs");
const { AuthenticationError, Sandbox, SandboxNotFoundError, Template, Volume } = require("e2b");
const { envd, eventually, paddock } = require("./kit.js");

const stateOf = async (sandbox) => (await Sandbox.getInfo(sandbox.sandboxId)).state;
const secondsLeft = async (sandbox) => ((await sandbox.getInfo()).endAt - Date.now()) / 1000;
const inside = (sandbox, script) => paddock("exec", sandbox.sandboxId, "--", "sh", "-c", script);
const mark = (sandbox) => inside(sandbox, "touch ~/kept; nohup sleep 999 >/dev/null 2>&1 &");
const hasItsProcess = (sandbox) =>
  inside(sandbox, "ls ~/kept >/dev/null && cat /proc/[0-9]*/comm").includes("sleep");

async function idsOf(options) {
  const pages = [];
  for (const list = Sandbox.list(options); list.hasNext; ) {
    pages.push((await list.nextItems()).map((one) => one.sandboxId));
  }
  return pages;
}

exports.createsAndKills = async () => {
  const sandbox = await Sandbox.create({ metadata: { job: "7" }, timeoutMs: 900_000 });
  assert.equal(await sandbox.isRunning(), true);
  const info = await sandbox.getInfo();
  assert.deepEqual([info.templateId, info.state, info.metadata], ["base", "running", { job: "7" }]);
  assert.equal(Math.round((info.endAt - info.startedAt) / 60_000), 15);

  assert.equal(await sandbox.pause(), true);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await (await Sandbox.connect(sandbox.sandboxId)).isRunning(), true);

  assert.equal(await Sandbox.kill(sandbox.sandboxId), true);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
  await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
  await assert.rejects(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError);
};

exports.lists = async () => {
  const odd = { "a b&c": "x=y+%41 é" };
  const ids = [];
  for (const metadata of [odd, { team: "red" }, { team: "red", ...odd }]) {
    ids.push((await Sandbox.create({ metadata })).sandboxId);
  }
  const [first, second, third] = ids;
  await Sandbox.pause(second);

  assert.deepEqual(await idsOf(), [[third, second, first]]);
  assert.deepEqual(await idsOf({ limit: 2, order: "asc" }), [[first, second], [third]]);
  assert.deepEqual(await idsOf({ query: { metadata: odd } }), [[third, first]]);
  assert.deepEqual(await idsOf({ query: { metadata: { team: "red", ...odd } } }), [[third]]);
  assert.deepEqual(await idsOf({ query: { state: ["paused"] } }), [[second]]);
  assert.deepEqual(await idsOf({ query: { state: ["running"] }, limit: 1 }), [[third], [first]]);
  assert.deepEqual(await idsOf({ query: { template: "another" } }), [[]]);
  const startedAfter = (await Sandbox.getInfo(second)).startedAt;
  assert.deepEqual(await idsOf({ query: { startedAfter, template: "base" } }), [[third, second]]);
  assert.deepEqual(await idsOf({ apiKey: "made-up-other" }), [[]]);
  await assert.rejects(idsOf({ limit: 101 }), /from 1 to 100/);
};

exports.timesOut = async () => {
  const sandbox = await Sandbox.create();
  assert.ok((await secondsLeft(sandbox)) <= 300);
  await sandbox.connect({ timeoutMs: 3_000_000 });
  await sandbox.connect({ timeoutMs: 1000 });
  assert.ok((await secondsLeft(sandbox)) > 2000);
  await sandbox.setTimeout(1);
  await eventually(async () => (await idsOf())[0].length === 0);
};

exports.pauses = async () => {
  const sandbox = await Sandbox.create();
  mark(sandbox);
  assert.equal(await sandbox.pause(), true);
  assert.equal(await sandbox.pause(), false);
  assert.ok((await secondsLeft(sandbox)) > 1e9);
  await assert.rejects(sandbox.setTimeout(1000), /paused/);
  await sandbox.connect();
  assert.ok((await secondsLeft(sandbox)) <= 300);
  assert.equal(hasItsProcess(sandbox), true);

  await sandbox.pause();
  await sandbox.connect({ onResume: "reboot" });
  assert.equal(hasItsProcess(sandbox), false);

  mark(sandbox);
  await sandbox.pause({ keepMemory: false });
  assert.equal(await stateOf(sandbox), "paused");
  await sandbox.connect();
  assert.equal(hasItsProcess(sandbox), false);
};

exports.pausesByItself = async () => {
  for (const autoResume of [false, true]) {
    const sandbox = await Sandbox.create({ lifecycle: { onTimeout: "pause", autoResume } });
    mark(sandbox);
    await sandbox.setTimeout(1);
    await eventually(async () => (await stateOf(sandbox)) === "paused");
    assert.equal(await sandbox.isRunning(), autoResume);
    if (!autoResume) await sandbox.connect();
    assert.equal(hasItsProcess(sandbox), true);
  }
};

exports.leavesAPersonsFreeze = async () => {
  const sandbox = await Sandbox.create();
  await sandbox.pause();
  paddock("freeze", sandbox.sandboxId);
  await sandbox.connect();
  await assert.rejects(sandbox.pause(), /frozen/);
  assert.match(paddock("ls"), /frozen/);
  paddock("thaw", sandbox.sandboxId);
  assert.equal(await sandbox.pause(), true);
};

exports.givesVariablesAndMetrics = async () => {
  const sandbox = await Sandbox.create({ envs: { COLOUR: "red" } });
  assert.equal(inside(sandbox, 'echo "$COLOUR $PWD"'), "red /home/user\n");
  const [metric] = await eventually(async () => {
    const metrics = await sandbox.getMetrics({ apiKey: "made-up-reader" });
    return metrics.length > 0 && metrics;
  });
  assert.ok(metric.memTotal > metric.memUsed && metric.cpuCount >= 1);
};

exports.keepsPortsPrivate = async () => {
  const open = await Sandbox.create();
  assert.match(open.getHost(80), /^80-\w+\.\w{32}\.localhost:/);
  const closed = await Sandbox.create({ network: { allowPublicTraffic: false } });
  for (const one of [closed, await Sandbox.connect(closed.sandboxId)]) {
    assert.match(one.getHost(80), /^80-\w+\.localhost:/);
  }
};

exports.refusesByName = async () => {
  const refusals = [
    [{ mcp: {} }, /option mcp/],
    [{ volumeMounts: { "/data": "disk" } }, /option volumeMounts/],
    [{ network: { allowOut: ["a.example"] } }, /network.allowOut/],
    [{ network: { maskRequestHost: "a.example" } }, /network.maskRequestHost/],
    [{ allowInternetAccess: true }, /allowInternetAccess/],
    [{ headers: { "Idempotency-Key": "once" } }, /idempotencyKey/],
    [{ template: "unknown" }, /no profile is called "unknown"/],
    [{ template: "claude" }, /scope admin/],
  ];
  for (const [options, words] of refusals) await assert.rejects(Sandbox.create(options), words);
  assert.deepEqual(await idsOf(), [[]]);

  const sandbox = await Sandbox.create({
    allowInternetAccess: false,
    network: { denyOut: ["0.0.0.0/0", "a.example", "11.0.0.0/8"], allowOut: [] },
    volumeMounts: {},
  });
  await assert.rejects(sandbox.fork(), /paddock fork/);
  await assert.rejects(sandbox.createSnapshot(), /snapshots/);
  await assert.rejects(sandbox.updateNetwork({}), /network/);
  await assert.rejects(Volume.list(), /volumes/);
  await assert.rejects(Template.exists("base"), /templates/);

  const unknown = (type) =>
    envd(sandbox, "/no.Service/Method", {
      method: "POST",
      headers: { "Content-Type": type, "Connect-Protocol-Version": "1" },
    });
  assert.equal((await (await unknown("application/json")).json()).code, "unimplemented");
  const stream = Buffer.from(await (await unknown("application/connect+json")).arrayBuffer());
  assert.deepEqual([stream[0], JSON.parse(stream.subarray(5)).error.code], [2, "unimplemented"]);
};

exports.holdsKeysToTheirScopes = async (projects) => {
  await assert.rejects(Sandbox.create({ apiKey: "made-up-wrong" }), AuthenticationError);
  await assert.rejects(Sandbox.create({ apiKey: "made-up-reader" }), /scope run/);
  const mine = await Sandbox.create();
  await assert.rejects(Sandbox.connect(mine.sandboxId, { apiKey: "made-up-reader" }), /scope run/);
  await assert.rejects(Sandbox.kill(projects), /scope admin/);
  await assert.rejects(Sandbox.connect(projects), /by the sandbox's id/);
  assert.deepEqual(await idsOf(), [[mine.sandboxId]]);

  const narrow = { apiKey: "made-up-other" };
  const theirs = await Sandbox.create(narrow);
  await assert.rejects(Sandbox.connect(mine.sandboxId, narrow), SandboxNotFoundError);
  assert.equal(await Sandbox.kill(mine.sandboxId, narrow), false);

  const statusWith = async (headers) => (await envd(mine, "/health", { headers })).status;
  const sibling = await Sandbox.create();
  const wrong = [theirs, sibling].map((one) => one.envdAccessToken);
  for (const token of [...wrong, mine.trafficAccessToken, "made-up-app", ""]) {
    assert.equal(await statusWith({ "X-Access-Token": token }), 401);
  }
  assert.equal(await statusWith({}), 204);
  await assert.rejects(Sandbox.create({ apiKey: mine.envdAccessToken }), AuthenticationError);
};

// Writes the headers that open a new sandbox, for curl.
exports.writesHeaders = async (file) => {
  const { sandboxId, envdAccessToken } = await Sandbox.create();
  fs.writeFileSync(file, `E2b-Sandbox-Id: ${sandboxId}\nX-Access-Token: ${envdAccessToken}\n`);
};

exports.printsAnId = async () => console.log((await Sandbox.create()).sandboxId);

// `namesake` is the id of a sandbox whose name is `id`.
exports.ignoresANamesake = async (id, namesake) => {
  const sandbox = await Sandbox.connect(id);
  await sandbox.files.write("/tmp/private", "text");
  assert.equal(inside(sandbox, "cat /tmp/private"), "text");
  assert.equal(await (await Sandbox.connect(namesake)).files.exists("/tmp/private"), false);
};

exports.leavesPaused = async () => {
  const sandbox = await Sandbox.create();
  mark(sandbox);
  await sandbox.pause();
  console.log(sandbox.sandboxId);
};

exports.resumes = async (id) => {
  assert.equal((await Sandbox.getInfo(id)).state, "paused");
  const sandbox = await Sandbox.connect(id);
  assert.equal(hasItsProcess(sandbox), true);
  assert.ok((await secondsLeft(sandbox)) <= 300);
};

// Resuming a stopped sandbox runs its last command again.
exports.resumesThroughTheGate = async (denied, allowed) => {
  await assert.rejects(Sandbox.connect(denied), /the tool rule/);
  assert.equal((await Sandbox.getInfo(denied)).state, "paused");
  assert.equal(await (await Sandbox.connect(allowed)).isRunning(), true);
};
