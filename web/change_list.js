// The files that changed between two checkpoints, each with its patch and its undo.

import { undoFile } from "./acts.js";
import { call, get } from "./api.js";
import { button, messageOf } from "./buttons.js";
import { byUrgency, fileDiff, fileHeading, remarksOn } from "./diff.js";
import { fill, h, keyed, refiller, set } from "./dom.js";
import { exactly } from "./format.js";

/** @typedef {import("./diff.js").ChangedFile} ChangedFile */
/** @typedef {import("./diff.js").Changes} Changes */

const openAtFirst = 10;
const filesInBrief = 12;
const patchesInARequest = 10;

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

  /** @param {ChangedFile | undefined | string} file or why it could not be loaded */
  showPatch(file) {
    this.#refillPatch?.(file, () => [typeof file === "string" ? h("p.quiet", file) : fileDiff(file)]);
  }
}

/** Every changed file of a span, and all that is to be said about it. */
export class ChangeList {
  #remarks = h("div.remarks");
  #refillRemarks = refiller(this.#remarks);
  #files = h("div.files.card");
  #rest = button("button.rest", "", () => {
    this.#most = Infinity;
    this.#showFiles(false);
  });
  element = h("div.changes", this.#remarks, this.#files, this.#rest);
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
  #isBrief;
  #most;
  #place;

  /**
   * @param {Sandbox} sandbox
   * @param {{from: string, to?: string}} span
   * @param {AbortSignal} signal
   * @param {boolean} [isBrief] opens no file, and has a button for those after the first few
   */
  constructor(sandbox, span, signal, isBrief = false) {
    this.#sandbox = sandbox;
    this.span = { from: span.from, to: span.to ?? "" };
    this.#isBrief = isBrief;
    this.#most = isBrief ? filesInBrief : Infinity;
    this.#rest.hidden = true;
    /** @param {ChangedFile} file */
    const make = ({ path }) => {
      const row = new FileRow(path, () => undoFile(sandbox, path, span.from), (opened) => this.#wantPatch(opened));
      this.#rows.set(path, row);
      return row.element;
    };
    this.#place = keyed(this.#files, (file) => file.path, make, signal);
  }

  async update() {
    const query = { ...this.span, ignored: Number(this.withIgnored), known: this.#version };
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
    this.#showFiles(!query.known && !this.#isBrief);
  }

  /** @param {boolean} opensSome */
  #showFiles(opensSome) {
    this.#place(this.files.slice(0, this.#most));
    this.#rest.hidden = this.files.length <= this.#most;
    fill(this.#rest, `Show all ${exactly(this.files.length, "file")}`);
    for (const [path, row] of this.#rows) if (!row.element.parentNode) this.#rows.delete(path);
    this.files.forEach((file, index) => {
      const row = this.#rows.get(file.path);
      if (!row) return;
      row.showHeading(file);
      if (row.element.open) this.#wantPatch(row);
      else if (opensSome && index < openAtFirst) row.element.open = file.runs_on_host || this.files.length <= openAtFirst;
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
    const pairs = [...Object.entries(this.span), ...rows.map((row) => ["path", row.path])];
    const query = pairs.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&");
    try {
      /** @type {Changes} */
      const { files } = await call("GET", `sandboxes/${this.#sandbox.id}/changes?patch=1&${query}`);
      for (const row of rows) {
        const file = files.find((one) => one.path === row.path);
        // The others may have used up the reply's room.
        if (file && file.patch === undefined && rows.length > 1) await this.#loadPatches([row]);
        else row.showPatch(file);
      }
    } catch (error) {
      for (const row of rows) row.showPatch(`The patch could not be loaded; open it again to retry. ${messageOf(error)}`);
    }
  }
}
