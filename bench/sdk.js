// The SDK's side of `e2b` and `e2b-200`: it answers each line of stdin, a number of sandboxes, with
// the milliseconds until all of them have been created and have run a command.
const assert = require("node:assert/strict");
const { createInterface } = require("node:readline");
const { Sandbox } = require("e2b");

async function createAndRun(_, number) {
  const sandbox = await Sandbox.create({ timeoutMs: 3_600_000, requestTimeoutMs: 300_000 });
  const { exitCode } = await sandbox.commands.run("true", { timeoutMs: 300_000 });
  assert.equal(exitCode, 0, `sandbox ${number}`);
  return sandbox;
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const began = performance.now();
    const sandboxes = await Promise.all(Array.from({ length: Number(line) }, createAndRun));
    const took = performance.now() - began;
    const killed = await Promise.all(sandboxes.map((sandbox) => sandbox.kill()));
    assert(killed.every(Boolean));
    console.log(took);
  }
}

main();
