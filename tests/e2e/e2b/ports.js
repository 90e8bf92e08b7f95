const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const dns = require("node:dns");
const { readFileSync } = require("node:fs");
const { Sandbox } = require("e2b");
const { eventually } = require("./kit.js");

// As systemd's resolver does for names under localhost; the tests' world has none.
const lookup = dns.lookup;
dns.lookup = (name, ...rest) => lookup(name.endsWith(".localhost") ? "127.0.0.1" : name, ...rest);

const statusOf = async (url, headers) => (await fetch(url, { headers })).status;

async function withSite([program, ...words]) {
  const sandbox = await Sandbox.create();
  const site = readFileSync(`${__dirname}/../ports/site.js`, "utf8");
  spawn(program, [...words, "exec", sandbox.sandboxId, "--", "node", "-e", site, "site", "3000"], { stdio: "ignore" });
  const headers = { "E2B-Traffic-Access-Token": sandbox.trafficAccessToken };
  await eventually(async () => (await statusOf(`https://${sandbox.getHost(3000)}`, headers)) === 200);
  return sandbox;
}

// `cli` is the command with which the sandboxes' owner runs paddock.
exports.reachesAServer = async (...cli) => {
  const sandbox = await withSite(cli);
  const other = await Sandbox.create();
  const host = sandbox.getHost(3000);
  for (const scheme of ["https", "http"]) {
    assert.equal(await (await fetch(`${scheme}://${host}`)).text(), "<h1>site</h1>");
  }

  // The id alone opens nothing, and the name's key nothing else.
  const key = host.split(".")[1];
  const bare = `http://${host.replace(`.${key}`, "")}`;
  assert.equal(await statusOf(bare), 403);
  assert.equal(await statusOf(`http://${other.getHost(3000).replace(other.sandboxId, sandbox.sandboxId)}`), 403);
  for (const port of [80, 443, 49983]) assert.equal(await statusOf(`http://${sandbox.getHost(port)}`), 400);
  const front = process.env.E2B_SANDBOX_URL;
  const addressed = { "E2b-Sandbox-Id": sandbox.sandboxId, "E2b-Sandbox-Port": "3000" };
  assert.equal(await statusOf(`${front}/health`, { ...addressed, "E2b-Sandbox-Port": "49983", "X-Access-Token": key }), 401);

  const tokens = { "E2B-Traffic-Access-Token": sandbox.trafficAccessToken, "X-Access-Token": sandbox.envdAccessToken };
  const othersToken = { "E2B-Traffic-Access-Token": other.trafficAccessToken };
  assert.equal(await statusOf(bare, tokens), 200);
  assert.equal(await statusOf(bare, othersToken), 403);
  assert.equal(await statusOf(front, { ...addressed, ...tokens }), 200);
  assert.equal(await statusOf(front, { ...addressed, ...othersToken }), 401);
  assert.equal(await statusOf(front, addressed), 401);
  assert.equal(await statusOf(front, { ...addressed, ...tokens, "E2b-Sandbox-Port": "80" }), 400);
  assert.equal(await statusOf(`http://${host}`, { "X-Access-Token": "its-own" }), 200);
  const seen = await (await fetch(`http://${host}/seen`)).text();
  assert.match(seen, /its-own/);
  for (const token of Object.values(tokens)) assert.ok(!seen.includes(token));

  await sandbox.kill();
  assert.equal(await statusOf(`http://${host}`), 502);
};
