// Usage: hostile_text.mjs LINK. An agent puts markup wherever it can, and each view must show it.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, hostile, paddock, send } from "./actors.mjs";
import { openPage } from "./page.mjs";

const faults = [];
const window = await openPage(process.argv[2], (fault) => faults.push(`${fault}`));
const { body } = window.document;
const all = (selector) => [...body.querySelectorAll(selector)];

// After every change, since an element may be gone again by the end.
new window.MutationObserver(() => {
  for (const element of all("main img, script, [onerror]")) faults.push(element.outerHTML);
  if (/[\u202e\u200b]/.test(body.textContent)) faults.push("an invisible character is in the text");
}).observe(body, { childList: true, subtree: true, attributes: true });

// Unfolds everything, until an element has that text.
async function shown(selector, text = hostile) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    assert.deepEqual(faults, []);
    for (const folded of all("details:not([open])")) folded.open = true;
    const found = all(selector).find((element) => element.textContent.includes(text));
    if (found) return found;
  }
  assert.fail(`no "${selector}" has the text ${text}. The page has: ${body.textContent}`);
}

// Presses a button of the approval that holds `detail`, once it takes clicks.
async function answer(detail, label) {
  const id = detail.closest(".approval").dataset.approval;
  (await shown(`[data-approval="${id}"] button:not([aria-disabled])`, label)).click();
}

// The overview, with a request that waits.
const paying = send("https://api.example/pay", "-H", `X-Why: ${hostile}`, "-d", `${hostile}\u200b`);
await shown(".approval .unseen", "U+200B");
await answer(await shown(".approval dd"), "Deny");
assert.match(await paying, /a person denied it/);

// The approvals, with a tool call that waits and is then remembered.
(await shown("nav a", "Approvals")).click();
await shown("h2", "Remembered");
const file = "<img src=x onerror=alert(3)>";
const working = agent(`RUN: echo '${hostile}' | tee '${file}' # push needle \u202egnp.exe`);
await answer(await shown(".approval .command"), "Always");
await shown(".toast");
await shown(".row code");
await working;

// The timeline.
await paddock("exec", "box", "--", "echo", hostile);
await paddock("stop", "box");
(await shown("nav .dot.stopped", "")).click();
(await shown(".tabs a", "Timeline")).click();
await shown(".part p");
await shown(".part .unseen", "U+202E");
for (const kind of ["approval.granted", "tool.call", "tool.result", "jail.exec", "output"]) {
  await shown(`[data-kind="${kind}"] .what`);
}
await shown(".record dd");
await shown(".changes code", file);
await shown(".patch ins");

// A search, and the turn that it finds.
window.location.hash = "#/search/needle";
(await shown("a.row", "</script>")).click();
await shown(".typed");
for (const part of [".markdown", ".step .command", ".step .printed"]) await shown(part);

assert.deepEqual(faults, []);
process.exit();
