const assert = require("node:assert/strict");
const { randomBytes } = require("node:crypto");
const { gzipSync } = require("node:zlib");
const { Sandbox, FileNotFoundError, InvalidArgumentError, TimeoutError } = require("e2b");
const { envd, eventually } = require("./kit.js");

const post = (sandbox, query, type, body, headers) =>
  envd(sandbox, `/files?${query}`, {
    method: "POST",
    headers: { "Content-Type": type, ...headers },
    body,
  });

async function rpc(sandbox, method, message) {
  const reply = await envd(sandbox, `/filesystem.Filesystem/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Connect-Protocol-Version": "1" },
    body: JSON.stringify(message),
  });
  return reply.json();
}

exports.transfers = async () => {
  const { files } = await Sandbox.create();
  const name = "a b+c?é&.txt";
  const written = await files.write(`new/${name}`, "text");
  assert.deepEqual([written.name, written.path], [name, `/home/user/new/${name}`]);
  assert.equal(await files.read(`~/new/${name}`), "text");

  const bytes = randomBytes(1_000_000);
  for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
    await files.write("/tmp/bytes", "");
    assert.equal(await files.read("/tmp/bytes"), "");
    await files.write("/tmp/bytes", new Blob([bytes]), options);
    assert(bytes.equals(await files.read("/tmp/bytes", { format: "bytes", ...options })));
  }
  const several = [
    { path: "one", data: "1\r\n--" },
    { path: "deep/é;two", data: "2" },
  ];
  assert.equal((await files.write(several)).length, 2);
  for (const { path, data } of several) assert.equal(await files.read(path), data);

  await assert.rejects(files.read("absent"), FileNotFoundError);
  await assert.rejects(files.read("deep"), InvalidArgumentError);
  await assert.rejects(files.write("deep", "text"), InvalidArgumentError);
  await assert.rejects(files.read("one", { user: "root" }), /root/);
  await assert.rejects(files.write("/usr/new", "text"), /Read-only/);
};

exports.arranges = async () => {
  const { files } = await Sandbox.create();
  assert.equal(await files.makeDir("top/inner"), true);
  assert.equal(await files.makeDir("top/inner"), false);
  await files.write("/tmp/file", "text");
  const moved = await files.rename("/tmp/file", "top/inner/file");
  assert.equal(await files.exists("/tmp/file"), false);
  assert.deepEqual(await files.getInfo("top/inner/file"), moved);
  assert.deepEqual(
    [moved.path, moved.type, moved.size, moved.mode, moved.permissions, moved.owner],
    ["/home/user/top/inner/file", "file", 4, 0o644, "-rw-r--r--", "user"],
  );
  assert(Math.abs(moved.modifiedTime - Date.now()) < 3_600_000);
  assert.equal((await files.getInfo("/proc/self")).type, "symlink");

  const listed = async (options) => (await files.list("top", options)).map((e) => e.type + e.name);
  assert.deepEqual(await listed(), ["dirinner"]);
  assert.deepEqual(await listed({ depth: 2 }), ["dirinner", "filefile"]);
  await assert.rejects(files.list("absent"), FileNotFoundError);
  await assert.rejects(files.list("top/inner/file"), InvalidArgumentError);
  await assert.rejects(files.rename("absent", "other"), FileNotFoundError);

  await assert.rejects(files.remove("/home/user"), /mounted/);
  assert.equal(await files.exists("top"), true);
  await files.remove("top");
  await files.remove("top");
  assert.equal(await files.exists("top"), false);
};

exports.watches = async () => {
  const [sandbox, other] = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const { files } = sandbox;
  await files.makeDir("top/old");
  await assert.rejects(files.watchDir("absent", assert.fail), FileNotFoundError);
  const [flat, deep] = [[], []];
  const into = (list) => (event) => list.push(`${event.type} ${event.name}`);
  const handle = await files.watchDir("top", into(flat));
  await files.watchDir("top", into(deep), { recursive: true });
  const { watcherId } = await rpc(sandbox, "CreateWatcher", { path: "top" });

  await files.write("top/old/a", "text");
  await files.rename("top/old/a", "top/b");
  await files.remove("top/b");
  await eventually(() => flat.includes("remove b") && deep.includes("remove b"));
  assert.deepEqual(flat, ["create b", "remove b"]);
  assert.deepEqual(deep, ["create old/a", "write old/a", "rename old/a", "create b", "remove b"]);
  await handle.stop();

  assert.equal((await rpc(other, "GetWatcherEvents", { watcherId })).code, "not_found");
  const polled = [];
  await eventually(async () => {
    polled.push(...(await rpc(sandbox, "GetWatcherEvents", { watcherId })).events);
    return polled.length >= 2;
  });
  assert.deepEqual(polled, [
    { name: "b", type: "EVENT_TYPE_CREATE" },
    { name: "b", type: "EVENT_TYPE_REMOVE" },
  ]);
  assert.deepEqual(await rpc(sandbox, "RemoveWatcher", { watcherId }), {});
  assert.equal((await rpc(sandbox, "GetWatcherEvents", { watcherId })).code, "not_found");

  const ending = new Promise((onExit) => {
    files.watchDir("top", assert.fail, { timeoutMs: 500, onExit }).catch(onExit);
  });
  assert((await ending) instanceof TimeoutError);
};

exports.signs = async () => {
  const [sandbox, other] = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const path = "a page+.html";
  await other.files.write(path, "other");
  const body = new FormData();
  body.append("file", new Blob(["<script>own</script>"]), "ignored");
  const upload = await sandbox.uploadUrl(path, { useSignatureExpiration: 600 });
  assert.equal((await fetch(upload, { method: "POST", body })).status, 200);

  const download = await sandbox.downloadUrl(path);
  const reply = await fetch(download, { headers: { Origin: "https://app.example" } });
  assert.equal(await reply.text(), "<script>own</script>");
  assert.equal(reply.headers.get("content-type"), "application/octet-stream");
  assert.match(reply.headers.get("content-disposition"), /^attachment/);
  assert.equal(await (await fetch(await other.downloadUrl(path))).text(), "other");

  const expired = await sandbox.downloadUrl(path, { useSignatureExpiration: -10 });
  const prolonged = expired.replace("expiration=", "expiration=9");
  for (const url of [expired, prolonged, upload, download.replace(".html", ".txt")])
    assert.equal((await fetch(url)).status, 401, url);
  assert.equal((await fetch(download, { method: "POST", body })).status, 401);
  const headers = { "X-Access-Token": other.envdAccessToken };
  assert.equal((await envd(sandbox, "/files?path=/etc/passwd", { headers })).status, 401);
  assert.equal((await envd(sandbox, "/files?path=/etc/passwd")).status, 200);
  await sandbox.kill();
  assert.equal((await fetch(download)).status, 401);
};

exports.refuses = async () => {
  const sandbox = await Sandbox.create();
  const { files } = sandbox;
  const form = "multipart/form-data; boundary=b";
  const bytes = "application/octet-stream";
  const head = '--b\r\nContent-Disposition: form-data; name="file"; filename="top/file"\r\n';
  assert.equal((await post(sandbox, "", form, `${head}\r\nold\r\n--b--\r\n`)).status, 200);

  const gzip = { "Content-Encoding": "gzip" };
  for (const [status, ...request] of [
    [400, "", form, `${head}\r\nnew`],
    [400, "", form, `${head}\r\nnew\r\n--bc\r\n--b--\r\n`],
    [413, "", form, `${head}A: ${"a".repeat(20_000)}\r\n\r\nnew\r\n--b--\r\n`],
    [400, "path=top/file", bytes, gzipSync("new").subarray(0, -4), gzip],
    [400, "path=top/file&mode=600", bytes, "new"],
    [501, "path=top/file", bytes, "new", { "X-Metadata-A": "b" }],
    [400, "path=top/%FF", bytes, "new"],
  ]) {
    const reply = await post(sandbox, ...request);
    assert.equal(reply.status, status, await reply.text());
  }
  await assert.rejects(files.write([{ path: 'top/"', data: "" }]), /write that file alone/);
  assert.equal(await files.read("top/file"), "old");
  assert.equal((await files.list("top")).length, 1);
  assert.equal((await files.write('top/"', "")).name, '"');

  await sandbox.commands.run("touch ~/top/$'odd\\xff'");
  await assert.rejects(files.list("top"), /odd.* is not UTF-8/);
};

exports.leavesAFile = async () => {
  const sandbox = await Sandbox.create();
  await sandbox.files.write("left", "text");
  console.log(sandbox.sandboxId);
};
