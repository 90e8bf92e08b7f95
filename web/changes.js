// What has changed in a sandbox's files: in its whole life, or between two checkpoints.

import { acts, applyCopy, forkAt, undoPrompt } from "./acts.js";
import { get, poll } from "./api.js";
import { button, messageOf } from "./buttons.js";
import { ChangeList } from "./change_list.js";
import { notice } from "./diff.js";
import { disclosure, fill, h, refiller, set } from "./dom.js";
import { exactly } from "./format.js";
import { state } from "./state.js";

/** @typedef {import("./diff.js").ChangedFile} ChangedFile */

// A look walks the whole project. These many times its length pass before the next.
const restWhenQuiet = 30;
const restAfterNews = 4;
const shortestQuietRestMs = 3000;

/** @param {ChangedFile[]} files */
function totalOf(files) {
  if (files.length === 0) return "No changed files";
  const sum = (/** @type {"added" | "removed"} */ side) => files.reduce((all, file) => all + (file[side] ?? 0), 0);
  return `${exactly(files.length, "file")} changed, +${sum("added")} −${sum("removed")}`;
}

/**
 * The changes between two turns or checkpoints.
 * @param {Sandbox} sandbox
 * @param {{from: string, to?: string}} span
 */
function changesBetween(sandbox, span) {
  const list = new ChangeList(sandbox, span, new AbortController().signal);
  const total = h("p.quiet", "Loading…");
  list.update().then(() => fill(total, totalOf(list.files)), (error) => fill(total, messageOf(error)));
  return h("div", total, list.element);
}

/**
 * @param {Sandbox} sandbox
 * @param {number} checkpoint
 */
export function changesAt(sandbox, checkpoint) {
  return disclosure("Show the changes", () => [changesBetween(sandbox, { from: `c${checkpoint - 1}`, to: `c${checkpoint}` })]);
}

/**
 * Calls `look` when the sandbox has a new event, and now and then while it runs, since a command
 * writes files without one.
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean>} look false if it failed
 * @returns {() => void} asks for a look soon
 */
function follow(sandbox, signal, look) {
  let [seen, lookedAt, tookMs, isWanted, hasFailed] = [-1, 0, 0, true, false];
  poll(signal, 500, async () => {
    const rested = performance.now() - lookedAt;
    if (!isWanted && rested < tookMs * restAfterNews) return;
    /** @type {EventPage} */
    const { newest } = await get(`sandboxes/${sandbox.id}/timeline`, { after: Number.MAX_SAFE_INTEGER });
    const runs = state.sandboxes.find((one) => one.id === sandbox.id)?.state !== "stopped";
    const isDue = (runs || hasFailed) && rested >= Math.max(shortestQuietRestMs, tookMs * restWhenQuiet);
    if (!isWanted && !isDue && newest === seen) return;
    [seen, isWanted] = [newest, false];
    const began = performance.now();
    hasFailed = !(await look());
    lookedAt = performance.now();
    tookMs = lookedAt - began;
  });
  return () => (isWanted = true);
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function changesView(sandbox, signal) {
  if (sandbox.caller) return h("p.quiet", "This is another caller's sandbox. An operator reads none of its files.");
  const list = new ChangeList(sandbox, { from: "start" }, signal);
  const total = h("h3.grow", "Loading…");
  const problem = set(h("div.remarks"), { role: "alert" });
  const refillProblem = refiller(problem);
  const refillTotal = refiller(total);
  const ignored = button("button", "Show ignored files", () => {
    list.withIgnored = !list.withIgnored;
    fill(ignored, list.withIgnored ? "Hide ignored files" : "Show ignored files");
    lookSoon();
  });
  ignored.hidden = true;
  let hasLoaded = false;
  const lookSoon = follow(sandbox, signal, async () => {
    try {
      await list.update();
    } catch (error) {
      if (!hasLoaded) fill(total, "The changes cannot be shown");
      const text = `${hasLoaded ? "This list may be out of date: " : ""}${messageOf(error)}`;
      refillProblem(text, () => [notice(text)]);
      return false;
    }
    hasLoaded = true;
    refillProblem("", () => []);
    refillTotal(totalOf(list.files), () => [totalOf(list.files)]);
    ignored.hidden = !list.hasIgnored && !list.withIgnored;
    return true;
  });
  acts.addEventListener("done", lookSoon, { signal });
  const offered = [ignored, undoPrompt(sandbox), forkAt(sandbox), sandbox.mode === "copy" && applyCopy(sandbox)];
  return h("section.review", h("header", total, h("div.buttons", ...offered)), problem, list.element);
}
