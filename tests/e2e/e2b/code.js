const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const vm = require("node:vm");
const { Sandbox, NotFoundError, TimeoutError } = require(process.env.SDK ?? "@e2b/code-interpreter");
const { envd, eventually, paddock } = require("./kit.js");

const js = { language: "javascript" };
const bash = { language: "bash" };
const isPng = (bytes) => bytes.toString("latin1", 1, 4) === "PNG";

// A cell that must not fail.
async function run(sandbox, code, options) {
  const execution = await sandbox.runCode(code, options);
  assert.equal(execution.error, undefined, execution.error?.traceback);
  return execution;
}
const value = async (...cell) => (await run(...cell)).text;
const printed = async (...cell) => (await run(...cell)).logs.stdout.join("");
const failure = async (sandbox, ...cell) => (await sandbox.runCode(...cell)).error;

// A sandbox whose Python has IPython, or one that does not find it.
async function sandboxWith(shell) {
  const sandbox = await Sandbox.create();
  if (shell === "plain") {
    const hide = `site=$(python3 -c 'import site; print(site.USER_SITE)'); mkdir -p "$site"
      echo 'import sys; sys.modules["IPython"] = None' >"$site/usercustomize.py"`;
    await run(sandbox, hide, bash);
  }
  assert.equal(await value(sandbox, "'get_ipython' in dir()"), shell === "plain" ? "False" : "True");
  return sandbox;
}

exports.python = async (shell) => {
  const sandbox = await sandboxWith(shell);
  const first = await run(sandbox, "import os, sys\nx = 41\nprint('é')\nx + 1");
  assert.deepEqual(first.logs, { stdout: ["é\n"], stderr: [] });
  assert.equal(first.text, "42");
  assert.equal((await run(sandbox, "x += 1")).executionCount, first.executionCount + 1);
  assert.deepEqual((await run(sandbox, "x;")).results, []);
  assert.deepEqual((await run(sandbox, "{'x': [x]}")).results[0].json, { x: [42] });
  assert.equal(await value(sandbox, "os.getcwd()"), "/home/user");
  assert.equal(await value(sandbox, "import asyncio\nawait asyncio.sleep(0, x)"), "42");

  const child = await run(sandbox, "print(1); os.system('echo 2; echo 3 >&2'); print(4)");
  assert.equal(child.logs.stdout.join(""), "1\n2\n4\n");
  assert.equal(child.logs.stderr.join(""), "3\n");
  assert.equal(await printed(sandbox, "print('€' * 500_000)"), "€".repeat(500_000) + "\n");

  assert.equal(await value(sandbox, "os.getenv('ONCE')", { envs: { ONCE: "a b" } }), "a b");
  assert.equal(await value(sandbox, "'ONCE' in os.environ"), "False");

  const error = await failure(sandbox, "def divide():\n  return 1 / 0\ndivide()");
  assert.deepEqual([error.name, error.value], ["ZeroDivisionError", "division by zero"]);
  assert.match(error.traceback, /line 2, in divide\n +return 1 \/ 0/);
  assert.doesNotMatch(error.traceback, /paddock/);
  assert.equal((await failure(sandbox, "1 +")).name, "SyntaxError");
  assert.equal((await failure(sandbox, "sys.exit(3)")).name, "SystemExit");
  assert.equal((await failure(sandbox, "input()")).name, "EOFError");

  const rich = "class Bold:\n  def _repr_html_(self): return '<b>1</b>'\ndisplay(Bold())\nx";
  const { results } = await run(sandbox, rich);
  assert.deepEqual(
    results.map((result) => [result.isMainResult, result.html]),
    [
      [false, "<b>1</b>"],
      [true, undefined],
    ],
  );
  if (shell === "plain") return;
  assert.equal(await printed(sandbox, "%matplotlib inline\n!echo {x}"), "42\n");
  assert.match(await printed(sandbox, "%time x"), /Wall time/);
};

exports.javascript = async () => {
  const sandbox = await Sandbox.create();
  const first = await run(sandbox, "const x = 1; console.log('é'); console.error('e'); x + 1", js);
  assert.deepEqual(first.logs, { stdout: ["é\n"], stderr: ["e\n"] });
  assert.equal(first.text, "2");
  const again = await run(sandbox, "const x = await Promise.resolve(5); ({ x })", js);
  assert.deepEqual([again.results[0].json, again.executionCount], [{ x: 5 }, 2]);
  const child = "require('node:child_process').execSync('pwd', { stdio: 'inherit' })";
  assert.equal(await printed(sandbox, child, js), "/home/user\n");

  const imports = `import path, { sep as slash } from "node:path"
    const { EOL } = await import("node:os");
    path.join("import('a')", slash, 'import b from "c"') + EOL`;
  assert.equal(await value(sandbox, imports, js), `import('a')/import b from "c"\n`);

  assert.equal(await value(sandbox, "process.env.ONCE", { ...js, envs: { ONCE: "1" } }), "1");
  assert.equal(await value(sandbox, "'ONCE' in process.env", js), "false");
  const error = await failure(sandbox, "function f() { throw new RangeError('far') }\nf()", js);
  assert.deepEqual([error.name, error.value], ["RangeError", "far"]);
  assert.match(error.traceback, /at f \(cell/);
  assert.equal((await failure(sandbox, "Promise.reject(new Error('late'))", js)).value, "late");
  assert.equal(await value(sandbox, "x", js), "5");
};

exports.bashAndOtherLanguages = async () => {
  const sandbox = await Sandbox.create();
  await run(sandbox, "declare x=1; cd /usr", bash);
  const envs = { ONCE: "it's $x" };
  const show = 'echo "$x $PWD"; printenv ONCE';
  assert.equal(await printed(sandbox, show, { ...bash, envs }), "1 /usr\nit's $x\n");
  assert.equal((await failure(sandbox, "printenv ONCE", bash)).value, "1");
  await assert.rejects(sandbox.runCode("1", { language: "r" }), /not support the language "r"/);
  await assert.rejects(sandbox.createCodeContext({ language: "java" }), /the language "java"/);
};

exports.contexts = async () => {
  const sandbox = await Sandbox.create();
  await run(sandbox, "x = 'default'");
  const context = await sandbox.createCodeContext({ cwd: "/tmp" });
  assert.deepEqual(context, { id: context.id, language: "python", cwd: "/tmp" });
  assert.equal((await failure(sandbox, "x", { context })).name, "NameError");
  assert.equal(await value(sandbox, "import os\nx = os.getcwd()\nx", { context }), "/tmp");
  assert.equal(await value(sandbox, "x"), "default");
  const other = await sandbox.createCodeContext(js);
  assert.equal(await value(sandbox, "[1].length", { context: other }), "1");
  const ids = async () => (await sandbox.listCodeContexts()).map(({ id }) => id).sort();
  assert.deepEqual(await ids(), ["javascript", other.id, "python", context.id]);

  await sandbox.restartCodeContext(context);
  const fresh = await sandbox.runCode("x", { context });
  assert.deepEqual([fresh.error.name, fresh.executionCount], ["NameError", 1]);
  await sandbox.removeCodeContext(context);
  assert.deepEqual(await ids(), ["javascript", other.id, "python"]);
  await assert.rejects(sandbox.runCode("1", { context }), NotFoundError);
  await assert.rejects(sandbox.restartCodeContext("none"), NotFoundError);
  await assert.rejects(sandbox.createCodeContext({ cwd: "/none" }), /\/none: there is no such/);

  await Promise.all([1, 2, 3, 4].map((n) => run(sandbox, `x += '${n}'`)));
  assert.equal(await value(sandbox, "''.join(sorted(x[7:]))"), "1234");
};

// Starts a cell that prints and then never ends. Returns once it has printed.
function endless(sandbox, code, options) {
  return new Promise((resolve, reject) => {
    const ending = sandbox.runCode(code, { ...options, onStdout: () => resolve({ ending }) });
    ending.catch(reject);
  });
}

// Goes away from a cell once it has printed.
async function abandon(sandbox, code, language) {
  const response = await envd(sandbox, "/execute", {
    method: "POST",
    headers: { "E2b-Sandbox-Port": "49999" },
    body: JSON.stringify({ code, language }),
  });
  let text = "";
  for await (const piece of response.body) {
    text += Buffer.from(piece);
    if (text.includes('"stdout"')) return;
  }
  assert.fail(text);
}

exports.interruption = async (shell) => {
  const sandbox = await sandboxWith(shell);
  await run(sandbox, "import asyncio, os, time\nx = 1");
  await assert.rejects(sandbox.runCode("time.sleep(600); x = 2", { timeoutMs: 200 }), TimeoutError);
  await abandon(sandbox, "print(0)\nwhile True: pass");
  await abandon(sandbox, "try: print(0); time.sleep(600)\nexcept BaseException: time.sleep(600)");
  await abandon(sandbox, "event = asyncio.Event(); print(0); await event.wait(); x = 3");
  assert.equal(await value(sandbox, "event.set(); await asyncio.sleep(0.01); x"), "1");

  await abandon(sandbox, "let x = 1; console.log(0); for (;;);", "javascript");
  await abandon(sandbox, "console.log(0); await new Promise(() => {})", "javascript");
  assert.equal(await value(sandbox, "x", js), "1");
  await abandon(sandbox, "x=1; sh -c 'echo 0; exec sleep 600'; x=2", "bash");
  assert.equal(await printed(sandbox, "echo $x", bash), "1\n");
};

exports.stubbornCell = async () => {
  const sandbox = await Sandbox.create();
  const deaf = "import signal, time; signal.signal(2, signal.SIG_IGN); print(0); time.sleep(600)";
  await abandon(sandbox, deaf);
  assert.equal((await failure(sandbox, "1")).name, "ContextLost");
  assert.equal(await value(sandbox, "1"), "1");
};

exports.loss = async () => {
  const sandbox = await Sandbox.create();
  const died = await sandbox.runCode("import os; x = 1; print('last'); os._exit(7)");
  assert.deepEqual([died.error.name, died.logs.stdout], ["ContextLost", ["last\n"]]);
  assert.match(died.error.value, /exited with code 7/);
  assert.equal((await failure(sandbox, "x")).name, "NameError");

  // Nobody was there to be told, so the next cell is.
  const pid = await value(sandbox, "import os; os.getpid()");
  await run(sandbox, `kill -9 ${pid}; while [ -e /proc/${pid} ]; do sleep 0.02; done`, bash);
  assert.equal((await failure(sandbox, "open('ran', 'w')")).name, "ContextLost");
  assert.equal(await value(sandbox, "import os; os.path.exists('ran')"), "False");

  const { ending } = await endless(sandbox, "print(0)\nwhile True: pass");
  await sandbox.restartCodeContext("python");
  assert.equal((await ending).error.name, "ContextLost");
  assert.equal(await value(sandbox, "1"), "1");

  const killed = await endless(sandbox, "print(0)\nwhile True: pass");
  await Promise.all([assert.rejects(killed.ending, /sandbox was killed/), sandbox.kill()]);
};

exports.lossByAStop = async () => {
  const sandbox = await Sandbox.create();
  const context = await sandbox.createCodeContext();
  await run(sandbox, "x = 1");
  paddock("stop", sandbox.sandboxId);
  await sandbox.connect();
  assert.match((await failure(sandbox, "x")).value, /was not run.*sandbox was stopped/);
  assert.equal((await failure(sandbox, "1", { context })).name, "ContextLost");
  assert.equal(await value(sandbox, "1", { context }), "1");
};

exports.restartOfTheDaemon = async (pid) => {
  const sandbox = await Sandbox.create();
  await run(sandbox, "x = 1");
  await run(sandbox, "let x = 2", js);
  process.kill(Number(pid), "SIGKILL");
  await eventually(() => sandbox.isRunning().then(() => false, () => true));
  paddock("ls");
  await eventually(() => sandbox.isRunning().catch(() => false));
  assert.deepEqual([await value(sandbox, "x"), await value(sandbox, "x", js)], ["1", "2"]);
};

exports.richResults = async (shell) => {
  const sandbox = await sandboxWith(shell);
  const table = `import pandas as pd
pd.DataFrame({"n": [1, 2], "x": [0.1 + 0.2, None], "day": pd.to_datetime(["2024-03-01", None])})`;
  const [frame] = (await run(sandbox, table)).results;
  assert.match(frame.html, /<table/);
  assert.deepEqual(frame.data, { n: [1, 2], x: [0.1 + 0.2, null], day: ["2024-03-01T00:00:00", null] });

  const chart = async (code) => {
    const pictures = (await run(sandbox, code)).results.filter((result) => result.png);
    assert.equal(pictures.length, 1);
    assert.ok(isPng(Buffer.from(pictures[0].png, "base64")));
    return pictures[0].chart;
  };
  const line = await chart(`import matplotlib.pyplot as plt
plt.plot([1, 2], [3, 4], label="up"); plt.title("Rise"); plt.xlabel("Time (s)"); plt.show()`);
  assert.deepEqual([line.type, line.title, line.x_unit], ["line", "Rise", "s"]);
  assert.equal(JSON.stringify(line.elements), '[{"label":"up","points":[[1,3],[2,4]]}]');
  const bars = await chart("pd.DataFrame({'sold': [5, 7]}, ['tea', 'jam']).plot.barh()");
  assert.deepEqual(bars.elements, [
    { label: "tea", group: "sold", value: 5 },
    { label: "jam", group: "sold", value: 7 },
  ]);
  const days = await chart("pd.Series([1, 2], pd.date_range('2024-03-01', periods=2)).plot()");
  assert.deepEqual(days.elements[0].points[1], ["2024-03-02T00:00:00", 2]);
  const several = await chart(`figure, (a, b, c, d) = plt.subplots(4)
a.scatter(["p"], [2]); b.pie([1, 3], labels=["few", "many"]); c.boxplot([1, 2, 3, 4, 50])
d.imshow([[1]]); figure`);
  const [dots, pie, box, image] = several.elements;
  assert.deepEqual([several.type, dots.type, image.type], ["superchart", "scatter", "unknown"]);
  assert.deepEqual(dots.elements[0].points, [["p", 2]]);
  assert.deepEqual(pie.elements[1], { label: "many", angle: 270, radius: 1 });
  assert.deepEqual(box.elements, [
    { label: "1", min: 1, first_quartile: 2, median: 3, third_quartile: 4, max: 4, outliers: [50] },
  ]);
};

exports.limits = async () => {
  const sandbox = await Sandbox.create();
  const cell = (size) => `len('${"a".repeat(size - 7)}')`;
  assert.equal(await value(sandbox, cell(2 ** 20)), String(2 ** 20 - 7));
  await assert.rejects(sandbox.runCode(cell(2 ** 20 + 1)), /413 a cell has at most 1 ?MiB/);
  await assert.rejects(sandbox.runCode("1", { envs: { "A=B": "" } }), /not a variable's name/);
  const huge = await run(sandbox, "'a' * 2**25");
  assert.match(huge.logs.stderr.join(""), /text is left out: a result has at most/);
  assert.match((await failure(sandbox, "'a'.repeat(2 ** 25)", js)).value, /a result has at most/);
};

exports.tokens = async () => {
  const [mine, other] = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const status = async (path, headers, body) => {
    const all = { "E2b-Sandbox-Port": "49999", ...headers };
    const response = await envd(mine, path, { method: "POST", headers: all, body });
    await response.text();
    return response.status;
  };
  const execute = (token, body = '{"code": "1"}') =>
    status("/execute", { "X-Access-Token": token }, body);
  assert.equal(await execute(mine.envdAccessToken), 200);
  assert.equal(await execute(other.envdAccessToken), 401);
  assert.equal(await execute(mine.trafficAccessToken), 401);
  assert.equal(await execute(mine.envdAccessToken, '{"code": "1", "cwd": "/tmp"}'), 400);
  const create = (token) => status("/contexts", { "E2B-Traffic-Access-Token": token }, "{}");
  assert.equal(await create(mine.trafficAccessToken), 200);
  assert.equal(await create(other.trafficAccessToken), 401);
};

const waiting = () => eventually(() => paddock("approvals", "--json").trim()).then(JSON.parse);

exports.rules = async () => {
  const sandbox = await Sandbox.create("careful");
  await assert.rejects(sandbox.runCode("x = 'forbidden'"), /403 .*refused/);
  await assert.rejects(sandbox.runCode("rm -f x", bash), /403 .*refused/);
  await run(sandbox, "echo rm -f x", bash);
  assert.equal((await failure(sandbox, "x")).name, "NameError");

  const approved = value(sandbox, "x = 'risky'\nx");
  paddock("approve", (await waiting()).id);
  assert.equal(await approved, "risky");
  const denied = assert.rejects(sandbox.runCode("x = 'risky, too'"), /403/);
  paddock("deny", (await waiting()).id);
  await denied;
  assert.equal(await value(sandbox, "x"), "risky");

  const events = paddock("log", sandbox.sandboxId, "--json").trim().split("\n").map(JSON.parse);
  const cells = events.filter(({ kind }) => kind === "code.run");
  assert.deepEqual(
    cells.map(({ code }) => code),
    ["echo rm -f x", "x", "x = 'risky'\nx", "x"],
  );
  assert.match(cells[0].by, /app/);

  const closed = await Sandbox.create("closed");
  for (const options of [{}, js, bash]) await assert.rejects(closed.runCode("1", options), /403/);
  await assert.rejects(closed.createCodeContext(), /403/);
};

exports.example = async (folder) => {
  const output = execFileSync("node", [`${folder}/analyse.js`, `${folder}/sales.csv`]);
  assert.match(output.toString(), /^South: 1510\nNorth: 1035\nWest: 640\n/);
  assert.ok(isPng(fs.readFileSync("revenue.png")));
  assert.deepEqual(await Sandbox.list().nextItems(), []);

  const [, lines] = /```js\n([^`]*)```/.exec(fs.readFileSync(`${folder}/../../README.md`, "utf8"));
  fs.copyFileSync(`${folder}/sales.csv`, "sales.csv");
  const program = `(async ({ Sandbox, readFileSync, writeFileSync }) => {${lines}})`;
  await vm.runInThisContext(program)({ Sandbox, ...fs });
  assert.ok(isPng(fs.readFileSync("units.png")));
};
