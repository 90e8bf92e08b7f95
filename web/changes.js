// What has changed in a sandbox's files: in its whole life, or between two checkpoints.

import { acts, applyCopy, forkAt, undoFile, undoPrompt } from "./acts.js";
import { call, get, poll } from "./api.js";
import { button } from "./buttons.js";
import { byUrgency, exactly, fileDiff, fileHeading, notice, remark } from "./diff.js";
import { disclosure, fill, h, keyed, set } from "./dom.js";
import { state } from "./state.js";

/** @typedef {import("./diff.js").ChangedFile} ChangedFile */

/**
 * @typedef {object} Changes
 * @property {string} version
 * @property {ChangedFile[]} files
 * @property {boolean} exact
 * @property {boolean} git_changed
 * @property {number} ignored
 * @property {string[]} ignored_runnables
 * @property {string[]} left_out
 * @property {string[]} notices
 */

const openAtFirst = 10;
const patchesInARequest = 10;
// A look walks the whole project. These many times its length pass before the next.
const restWhenQuiet = 30;
const restAfterNews = 4;
const shortestQuietRestMs = 3000;

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * @param {Omit<Changes, "files">} changes
 * @returns {Child[]}
 */
const remarksOn = (changes) => [
  remark("Review these too: git ignores them, but tools on your machine run what they say.", changes.ignored_runnables),
  changes.ignored > 0 && notice(`Not shown: ${exactly(changes.ignored, "changed file")} that git ignores.`),
  remark("These have changed too, but checkpoints leave them out, so they cannot be shown or undone:", changes.left_out),
  changes.git_changed && notice(".git has changed too, and is not shown."),
  ...changes.notices.map(notice),
  !changes.exact && notice("Files were changing when a checkpoint was taken, so this is inexact."),
];

/**
 * Fills an element only if `source` differs from the last, so that a selection in it lasts.
 * @param {HTMLElement} element
 * @returns {(source: unknown, content: () => Child[]) => void}
 */
function refiller(element) {
  let shown = "";
  return (source, content) => {
    const text = JSON.stringify(source);
    if (text !== shown) fill(element, ...content());
    shown = text;
  };
}

/** A file's heading, and its patch once it is opened. */
class FileRow {
  element = document.createElement("details");
  #heading = h("summary.heading");
  #refillHeading = refiller(this.#heading);
  /** @type {ReturnType<typeof refiller> | undefined} */
  #refillPatch;

  /**
   * @param {string} path
   * @param {() => HTMLElement} makeUndo
   * @param {(row: FileRow) => void} onOpen
   */
  constructor(path, makeUndo, onOpen) {
    this.path = path;
    set(this.element, { class: "file" }).append(this.#heading);
    this.element.addEventListener("toggle", () => {
      if (!this.element.open) return;
      if (!this.#refillPatch) {
        const patch = h("div", h("p.quiet", "Loading…"));
        this.#refillPatch = refiller(patch);
        this.element.append(h("div.opened", patch, h("div.buttons", makeUndo())));
      }
      onOpen(this);
    });
  }

  /** @param {ChangedFile} file */
  showHeading(file) {
    this.#refillHeading(file, () => fileHeading(file));
  }

  /** @param {ChangedFile | string} file or why there is none */
  showPatch(file) {
    this.#refillPatch?.(file, () => [typeof file === "string" ? h("p.quiet", file) : fileDiff(file)]);
  }
}

/** Every changed file of a span, and all that is to be said about it. */
class ChangeList {
  #remarks = h("div.remarks");
  #refillRemarks = refiller(this.#remarks);
  #files = h("div.files.card");
  element = h("div.changes", this.#remarks, this.#files);
  /** @type {ChangedFile[]} */
  files = [];
  withIgnored = false;
  hasIgnored = false;
  #version = "";
  /** @type {Map<string, FileRow>} */
  #rows = new Map();
  /** @type {Set<FileRow>} */
  #stale = new Set();
  #loading = Promise.resolve();
  #sandbox;
  #span;
  #place;

  /**
   * @param {Sandbox} sandbox
   * @param {{from: string, to?: string}} span
   * @param {AbortSignal} signal
   */
  constructor(sandbox, span, signal) {
    this.#sandbox = sandbox;
    this.#span = { from: span.from, to: span.to ?? "" };
    /** @param {ChangedFile} file */
    const make = ({ path }) => {
      const row = new FileRow(path, () => undoFile(sandbox, path, span.from), (opened) => this.#wantPatch(opened));
      this.#rows.set(path, row);
      return row.element;
    };
    this.#place = keyed(this.#files, (file) => file.path, make, signal);
  }

  async update() {
    const query = { ...this.#span, ignored: Number(this.withIgnored), known: this.#version };
    /** @type {Changes} */
    const { files, ...rest } = await get(`sandboxes/${this.#sandbox.id}/changes`, query);
    this.#refillRemarks({ ...rest, version: "" }, () => remarksOn(rest));
    this.hasIgnored = rest.ignored > 0;
    if (rest.version === query.known) return;
    this.#version = rest.version;
    // Newcomers go last, so that they push nothing away from under the reader.
    const ranks = new Map(this.files.map((file, index) => [file.path, index]));
    const rankOf = (/** @type {ChangedFile} */ file) => ranks.get(file.path) ?? ranks.size;
    this.files = byUrgency(files.sort((a, b) => rankOf(a) - rankOf(b)));
    this.#place(this.files);
    for (const [path, row] of this.#rows) if (!row.element.parentNode) this.#rows.delete(path);
    this.files.forEach((file, index) => {
      const row = this.#rows.get(file.path);
      if (!row) return;
      row.showHeading(file);
      if (row.element.open) this.#wantPatch(row);
      else if (!query.known && index < openAtFirst) row.element.open = file.runs_on_host || files.length <= openAtFirst;
    });
  }

  /** @param {FileRow} row */
  #wantPatch(row) {
    this.#stale.add(row);
    // After a pause, so that rows that open together share a request.
    if (this.#stale.size === 1) setTimeout(() => (this.#loading = this.#loading.then(() => this.#loadStale())), 10);
  }

  async #loadStale() {
    const rows = [...this.#stale];
    this.#stale.clear();
    while (rows.length > 0) await this.#loadPatches(rows.splice(0, patchesInARequest));
  }

  /** @param {FileRow[]} rows */
  async #loadPatches(rows) {
    const pairs = [...Object.entries(this.#span), ...rows.map((row) => ["path", row.path])];
    const query = pairs.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&");
    try {
      /** @type {Changes} */
      const { files } = await call("GET", `sandboxes/${this.#sandbox.id}/changes?patch=1&${query}`);
      for (const row of rows) {
        const file = files.find((one) => one.path === row.path);
        // The others may have used up the reply's room.
        if (file && file.patch === undefined && rows.length > 1) await this.#loadPatches([row]);
        else row.showPatch(file ?? "No change was found under this name; paddock diff shows all.");
      }
    } catch (error) {
      for (const row of rows) row.showPatch(`The patch could not be loaded; open it again to retry. ${messageOf(error)}`);
    }
  }
}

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
export function changesBetween(sandbox, span) {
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
