// Other clients than the SDK of the quick tier.
const assert = require("node:assert/strict");
const { eventually } = require("./kit.js");

exports.openAiSession = async (sandboxType) => {
  const { Manifest } = require("@openai/agents/sandbox");
  const { E2BSandboxClient } = require("@openai/agents-extensions/sandbox/e2b");
  const client = new E2BSandboxClient({ sandboxType, timeout: 200, env: { MODE: "test" } });
  const entries = { "notes/a.txt": { type: "file", content: "first\n" } };
  const session = await client.create(new Manifest({ entries }), {
    pauseOnExit: true,
    exposedPorts: [8000],
  });
  const exec = (cmd, options) => session.execCommand({ cmd, ...options });
  assert.match(await exec("echo $MODE $PWD; cat notes/a.txt"), /test \/workspace\nfirst/);
  assert.match(await exec("pwd; exit 3", { workdir: "notes" }), /code 3[^]*\/workspace\/notes/);

  const editor = session.createEditor();
  await editor.createFile({ type: "create_file", path: "b.txt", diff: "+old\n" });
  await editor.updateFile({ type: "update_file", path: "b.txt", diff: "@@\n-old\n+new\n" });
  const read = async (from, path) => Buffer.from(await from.readFile({ path })).toString().trim();
  assert.equal(await read(session, "b.txt"), "new");
  await editor.deleteFile({ type: "delete_file", path: "notes/a.txt" });
  assert.equal(await session.pathExists("notes/a.txt"), false);

  const started = await exec("read n; echo got $((n + 1))", { tty: true, yieldTimeMs: 250 });
  const sessionId = Number(/session ID (\d+)/.exec(started)[1]);
  let screen = await session.writeStdin({ sessionId, chars: "41\n", yieldTimeMs: 250 });
  await eventually(async () => {
    if (screen.includes("got 42")) return true;
    screen += await session.writeStdin({ sessionId, chars: "", yieldTimeMs: 250 });
  });
  assert.match((await session.resolveExposedPort(8000)).host, /^8000-/);

  const archive = await session.persistWorkspace();
  const copy = await client.create(new Manifest());
  await copy.hydrateWorkspace(archive);
  assert.equal(await read(copy, "b.txt"), "new");
  await copy.close();
  assert.equal(await copy.running(), false);

  const state = await client.serializeSessionState(session.state);
  await session.close();
  const resumed = await client.resume(await client.deserializeSessionState(state));
  assert.equal(resumed.state.sandboxId, session.state.sandboxId);
  assert.equal(await read(resumed, "b.txt"), "new");
};

// A whole run of an agent, whose model is scripted to try a denied command and then an allowed one.
exports.openAiAgent = async () => {
  const { run, setTracingDisabled, Usage } = require("@openai/agents");
  const { SandboxAgent, shell } = require("@openai/agents/sandbox");
  const { E2BSandboxClient } = require("@openai/agents-extensions/sandbox/e2b");
  setTracingDisabled(true);
  const commands = ["touch forbidden", "ls | wc -l; echo $((6 * 7))"];
  const seen = [];
  const model = {
    async getResponse({ input }) {
      if (input.at(-1).type === "function_call_result") seen.push(JSON.stringify(input.at(-1).output));
      const cmd = commands.shift();
      const call = { name: "exec_command", callId: `call${seen.length}`, arguments: JSON.stringify({ cmd }) };
      const answer = { role: "assistant", content: [{ type: "output_text", text: "done" }] };
      const item = cmd ? { type: "function_call", ...call } : { type: "message", ...answer };
      return { usage: new Usage(), output: [{ ...item, status: "completed" }] };
    },
  };
  const agent = new SandboxAgent({ name: "worker", model, capabilities: [shell()] });
  const client = new E2BSandboxClient({ template: "careful" });
  assert.equal((await run(agent, "work", { sandbox: { client } })).finalOutput, "done");
  assert.match(seen[0], /refused/);
  assert.match(seen[1], /\\n0\\n42/);
};

exports.newestSdk = async () => {
  const { Sandbox, CommandExitError } = require("code-interpreter-newest");
  const sandbox = await Sandbox.create({ metadata: { job: "1" }, envs: { MODE: "test" } });
  const { sandboxId, files, commands, pty } = sandbox;
  const listed = await Sandbox.list({ query: { metadata: { job: "1" } } }).nextItems();
  assert.deepEqual(
    listed.map((each) => each.sandboxId),
    [sandboxId],
  );
  await sandbox.setTimeout(200_000);

  await files.makeDir("in");
  const changes = [];
  const watch = await files.watchDir("in", ({ name }) => changes.push(name));
  await files.write("in/a.txt", "text");
  await eventually(() => changes.includes("a.txt"));
  await watch.stop();
  await files.rename("in/a.txt", "in/b.txt");
  assert.equal((await files.list("in"))[0].path, "/home/user/in/b.txt");
  assert.equal(await (await fetch(await sandbox.downloadUrl("in/b.txt"))).text(), "text");

  assert.equal((await commands.run("cat b.txt; echo $MODE", { cwd: "in" })).stdout, "texttest\n");
  await assert.rejects(commands.run("exit 3"), CommandExitError);
  const cat = await commands.run("head -n 1", { background: true, stdin: true });
  await commands.sendStdin(cat.pid, "typed\n");
  assert.equal((await cat.wait()).stdout, "typed\n");
  let screen = "";
  const onData = (bytes) => (screen += Buffer.from(bytes));
  const terminal = await pty.create({ cols: 90, rows: 30, onData });
  await pty.sendInput(terminal.pid, Buffer.from("stty size\n"));
  await eventually(() => screen.includes("30 90"));
  assert.equal(await pty.kill(terminal.pid), true);
  assert.equal((await sandbox.runCode("import os; os.getenv('MODE')")).text, "test");

  await sandbox.pause();
  assert.equal((await Sandbox.getInfo(sandboxId)).state, "paused");
  assert.equal(await (await Sandbox.connect(sandboxId)).files.read("in/b.txt"), "text");
  assert.equal(await Sandbox.kill(sandboxId), true);
};
