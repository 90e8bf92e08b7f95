// One program that mixes the features, as an application for building sites does.
const assert = require("node:assert/strict");
const { Sandbox } = require("@e2b/code-interpreter");
const { eventually } = require("./kit.js");

const visit = (sandbox, path, token = sandbox.trafficAccessToken) =>
  fetch(process.env.E2B_SANDBOX_URL + path, {
    headers: {
      "E2b-Sandbox-Id": sandbox.sandboxId,
      "E2b-Sandbox-Port": "3000",
      "E2B-Traffic-Access-Token": token,
    },
  });

exports.buildsASite = async () => {
  const metadata = { user: "7" };
  const first = await Sandbox.create({ metadata, envs: { TITLE: "sums" }, network: { allowPublicTraffic: false } });
  await first.files.write([{ path: "site/numbers.txt", data: "1 2 3" }]);
  const changed = [];
  const watch = await first.files.watchDir("site", (event) => changed.push(event.name));
  const cell = await first.runCode(`
import os
total = sum(map(int, open("site/numbers.txt").read().split()))
with open("site/index.html", "w") as page: page.write(f"{os.environ['TITLE']} {total}")`);
  assert.equal(cell.error, undefined);
  await eventually(() => changed.includes("index.html"));
  await watch.stop();

  const serve = "python3 -m http.server -b 127.0.0.1 3000";
  const server = await first.commands.run(serve, { cwd: "site", background: true, timeoutMs: 0 });
  await eventually(async () => (await visit(first, "/")).ok);
  await server.disconnect();
  await first.commands.run("nohup sleep 999 >/dev/null 2>&1 &");
  const link = await first.downloadUrl("site/index.html");

  await first.pause();
  assert.equal((await visit(first, "/")).status, 502);
  assert.equal((await fetch(link)).ok, false);
  await assert.rejects(first.runCode("total"));

  const [found] = await Sandbox.list({ query: { metadata, state: ["paused"] } }).nextItems();
  const again = await Sandbox.connect(found.sandboxId);
  assert.equal(await (await visit(again, "/")).text(), "sums 6");
  assert.equal((await visit(again, "/", "")).status, 401);
  assert.equal(await (await fetch(link)).text(), "sums 6");
  assert.equal((await again.runCode("total + 1")).text, "7");
  assert.deepEqual((await again.commands.list()).map((one) => one.pid), [server.pid]);
  assert.equal(await again.commands.kill(server.pid), true);

  await again.pause({ keepMemory: false });
  await again.connect();
  assert.equal((await again.commands.run('echo "$TITLE"; cat site/index.html')).stdout, "sums\nsums 6");
  assert.equal((await again.runCode("total")).error.name, "ContextLost");
  assert.equal((await again.runCode("1 + 1")).text, "2");
  await again.kill();
};
