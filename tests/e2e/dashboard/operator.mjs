// An operator's dashboard, with first/box running.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { openPage } from "./page.mjs";

const complaints = [];
const window = await openPage(process.argv[2], (complaint) => complaints.push(`${complaint}`));
Object.assign(window, { confirm: () => true, prompt: () => "anthropic" });
const text = () => window.document.body.textContent;
const buttonFor = (label) => [...window.document.querySelectorAll("button")].find((one) => one.textContent === label);

async function until(what, holds) {
  for (let tries = 0; !holds(); tries++) {
    assert.ok(tries < 600, `${what} never came: ${text()}`);
    await sleep(50);
  }
}

async function press(label) {
  await until(label, () => buttonFor(label));
  buttonFor(label).click();
}

await until("the sandbox", () => text().includes("first/box"));
window.location.hash = "#/sandboxes/first%2Fbox/timeline";
await until("its timeline", () => text().includes("operator.acted"));
await press("Revoke");
await until("the revocation", () => text().includes("anthropic is revoked"));
await press("Stop");
await until("the stop", () => !buttonFor("Stop"));
assert.deepEqual(complaints, []);
await press("Remove");
await until("the removal", () => !buttonFor("Remove"));
process.exit(0);
