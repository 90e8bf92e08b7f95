const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { Sandbox, CommandExitError, InvalidArgumentError, NotFoundError, TimeoutError } = require("e2b");
const { envd, eventually, paddock } = require("./kit.js");

const pidsOf = async (sandbox) => (await sandbox.commands.list()).map((each) => each.pid);
const exitCodeOf = (handle) => handle.wait().then(() => 0, (error) => error.exitCode ?? error);

function unary(sandbox, method, message, headers) {
  return envd(sandbox, `/process.Process/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Connect-Protocol-Version": "1", ...headers },
    body: JSON.stringify(message),
  });
}

// Yields the events of a Start that the SDK has no options for.
async function* started(sandbox, message, headers) {
  const body = Buffer.from(`     ${JSON.stringify(message)}`).fill(0, 0, 1);
  body.writeUInt32BE(body.length - 5, 1);
  const reply = await envd(sandbox, "/process.Process/Start", {
    method: "POST",
    headers: { "Content-Type": "application/connect+json", ...headers },
    body,
  });
  let bytes = Buffer.alloc(0);
  for await (const piece of reply.body) {
    bytes = Buffer.concat([bytes, piece]);
    while (bytes.length >= 5 && bytes.length >= 5 + bytes.readUInt32BE(1)) {
      const end = 5 + bytes.readUInt32BE(1);
      const parsed = JSON.parse(bytes.subarray(5, end));
      yield parsed.event ?? parsed;
      bytes = bytes.subarray(end);
    }
  }
}

exports.foreground = async () => {
  const sandbox = await Sandbox.create();
  const { commands } = sandbox;
  const result = await commands.run("echo $FOO $PWD; cat; echo é >&2", { envs: { FOO: "bar" }, cwd: "/tmp" });
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["bar /tmp\n", "é\n", 0]);
  assert.equal((await commands.run('[ "$PWD" = ~ ] && echo home', { cwd: "~", user: "user" })).stdout, "home\n");
  await assert.rejects(
    commands.run("echo why >&2; exit 3"),
    (error) => error instanceof CommandExitError && error.exitCode === 3 && error.stderr === "why\n",
  );
  await assert.rejects(commands.run("touch /tmp/ran", { cwd: "/absent" }), InvalidArgumentError);
  await assert.rejects(commands.run("touch /tmp/ran", { user: "root" }), /the user "root"/);
  await commands.run("[ ! -e /tmp/ran ]");
  assert.deepEqual(await pidsOf(sandbox), []);
};

exports.background = async () => {
  const sandbox = await Sandbox.create();
  const { commands } = sandbox;
  const script = "echo first; cat; exit 4";
  const first = await commands.run(script, { background: true, stdin: true, envs: { A: "b" }, timeoutMs: 0 });
  await eventually(() => first.stdout === "first\n");
  await first.disconnect();
  const [listed] = await commands.list();
  assert.deepEqual([listed.pid, listed.args.at(-1), listed.envs], [first.pid, script, { A: "b" }]);

  const again = await commands.connect(first.pid);
  await commands.sendStdin(first.pid, "second\n");
  await commands.closeStdin(first.pid);
  assert.equal(await exitCodeOf(again), 4);
  assert.equal(again.stdout, "second\n");
  const late = await commands.connect(first.pid);
  assert.equal(await exitCodeOf(late), 4);
  assert.equal(late.stdout, "first\nsecond\n");
  await assert.rejects(commands.connect(999), NotFoundError);

  const sleeper = await commands.run("sleep 300; true", { background: true });
  await assert.rejects(commands.sendStdin(sleeper.pid, "x"), /no more input/);
  assert.equal(await sleeper.kill(), true);
  assert.equal(await exitCodeOf(sleeper), 137);
  assert.equal(await sleeper.kill(), false);
  assert.equal(await commands.kill(1), false);

  const cut = await commands.run("sleep 300", { background: true });
  await sandbox.kill();
  await assert.rejects(cut.wait(), /sandbox ended before the command/);
};

exports.deadlines = async () => {
  const sandbox = await Sandbox.create();
  await assert.rejects(sandbox.commands.run("sleep 300", { timeoutMs: 500 }), TimeoutError);
  await eventually(async () => (await pidsOf(sandbox)).length === 0);

  const sleep = { cmd: "sleep", args: ["300"] };
  let last;
  for await (last of started(sandbox, { process: sleep }, { "Connect-Timeout-Ms": "100" }));
  assert.equal(last.error.code, "deadline_exceeded");

  const events = started(sandbox, { process: sleep, tag: "mine" }, { "Keepalive-Ping-Interval": "1" });
  assert.ok((await events.next()).value.start.pid > 1);
  assert.deepEqual((await events.next()).value, { keepalive: {} });
  assert.equal((await sandbox.commands.list())[0].tag, "mine");
  const signal = (tag) => unary(sandbox, "SendSignal", { process: { tag }, signal: "SIGNAL_SIGTERM" });
  assert.equal((await signal("other")).status, 404);
  assert.equal((await signal("mine")).status, 200);
  for await (const event of events) last = event.end ?? last;
  assert.equal(last.exitCode, 143);
};

exports.terminal = async () => {
  const { pty } = await Sandbox.create();
  let screen = "";
  const onData = (bytes) => void (screen += Buffer.from(bytes));
  const first = await pty.create({ cols: 100, rows: 30, onData });
  const type = (keys) => pty.sendInput(first.pid, Buffer.from(keys));
  await type("stty size >&2\r");
  await eventually(() => screen.includes("30 100"));
  await first.disconnect();
  const again = await pty.connect(first.pid, { onData });
  await pty.resize(first.pid, { cols: 50, rows: 10 });
  await type("stty size; exit 7\r");
  assert.equal(await exitCodeOf(again), 7);
  assert.match(screen, /10 50/);
};

// The reader stands still until the command can write no more, far short of its end.
exports.slowReader = async () => {
  const sandbox = await Sandbox.create();
  const script = "seq 3000000 >/tmp/all; sha256sum </tmp/all >&2; exec cat /tmp/all";
  const events = started(sandbox, { process: { cmd: "sh", args: ["-c", script] } });
  await events.next();
  const isHeld = 'for p in /proc/[0-9]*; do grep -qx cat $p/comm && grep -s pos: $p/fdinfo/3; done; true';
  let before;
  await eventually(async () => {
    const now = (await sandbox.commands.run(isHeld)).stdout;
    const still = now !== "" && now === before;
    before = now;
    return still || (await pidsOf(sandbox)).length === 0;
  });
  const hash = createHash("sha256");
  let said = "";
  for await (const { data } of events) {
    hash.update(data?.stdout ?? "", "base64");
    said += Buffer.from(data?.stderr ?? "", "base64");
  }
  assert.equal(said, `${hash.digest("hex")}  -\n`);
};

exports.leaveRunning = async () => {
  const sandbox = await Sandbox.create();
  const handle = await sandbox.commands.run("cat; exit 5", { background: true, stdin: true, timeoutMs: 0 });
  console.log(sandbox.sandboxId, handle.pid);
};

exports.comeBack = async (id, pid) => {
  const { commands } = await Sandbox.connect(id);
  const handle = await commands.connect(Number(pid));
  await handle.sendStdin("still here");
  await handle.closeStdin();
  assert.equal(await exitCodeOf(handle), 5);
  assert.equal(handle.stdout, "still here");
};

exports.tokenOpensNoOther = async () => {
  const [mine, other] = [await Sandbox.create(), await Sandbox.create()];
  const list = (owner) => unary(other, "List", {}, { "X-Access-Token": owner.envdAccessToken });
  assert.equal((await list(other)).status, 200);
  assert.equal((await list(mine)).status, 401);
  const headers = { "X-Access-Token": mine.envdAccessToken };
  const first = await started(other, { process: { cmd: "true" } }, headers).next();
  assert.equal(first.value.error.code, "unauthenticated");
};

exports.gate = async (template) => {
  const { commands, pty } = await Sandbox.create(template);
  await assert.rejects(commands.run("touch /tmp/denied"), /permission_denied.*the tool rule/);
  const shell = await pty.create({ cols: 80, rows: 24, onData() {} });
  await assert.rejects(pty.sendInput(shell.pid, Buffer.from("touch /tmp/denied\r")), /the tool rule/);
  const piped = await commands.run("bash", { background: true, stdin: true });
  await assert.rejects(commands.sendStdin(piped.pid, "touch /tmp/denied\n"), /the tool rule/);
  await commands.sendStdin(piped.pid, "echo allowed; exit\n");
  assert.equal((await piped.wait()).stdout, "allowed\n");

  for (const answer of ["deny", "approve"]) {
    const outcome = commands.run("touch /tmp/asked").catch((error) => error);
    const waiting = await eventually(() => paddock("approvals", "--json").trim());
    await commands.run("[ ! -e /tmp/asked ]");
    paddock(answer, JSON.parse(waiting).id);
    if (answer === "deny") assert.match((await outcome).message, /Paddock refused this/);
    else assert.equal((await outcome).exitCode, 0);
  }
  await commands.run("[ -e /tmp/asked ] && [ ! -e /tmp/denied ]");
};
