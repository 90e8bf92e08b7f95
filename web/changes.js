// What changed in a sandbox's files at one checkpoint.

import { get } from "./api.js";
import { disclosure, fill, h } from "./dom.js";

/**
 * @typedef {object} ChangedFile
 * @property {string} path
 * @property {string} status
 * @property {number} added
 * @property {number} removed
 * @property {boolean} binary
 * @property {boolean} runs_on_host
 * @property {string} [patch]
 */

const mostFiles = 200;

/** @param {string} patch */
function hunks(patch) {
  const lines = patch.slice(patch.indexOf("\n@@") + 1).split(/(?<=\n)/);
  /** @type {Record<string, string>} */
  const names = { "+": "ins", "-": "del", "@": "span.quiet" };
  return h("pre.patch", ...lines.map((line) => h(names[line[0]] ?? "span", line)));
}

/** @param {ChangedFile} file */
function changedFile(file) {
  const size = file.binary ? "binary" : `+${file.added} −${file.removed}`;
  return h(
    "div",
    h(
      "div.line",
      h("code", file.path),
      h("span.quiet", `${file.status} · ${size}`),
      file.runs_on_host && h("b", "tools on your machine run this file"),
    ),
    file.patch?.includes("\n@@") && hunks(file.patch),
    file.patch === undefined && h("p.quiet", "Too long to show here; use paddock diff."),
  );
}

/**
 * @param {Sandbox} sandbox
 * @param {number} checkpoint
 */
export function changesAt(sandbox, checkpoint) {
  return disclosure("Show the changes", () => {
    const place = h("div.changes", h("span.quiet", "Loading…"));
    const query = { from: `c${checkpoint - 1}`, to: `c${checkpoint}`, patch: "1" };
    get(`sandboxes/${sandbox.id}/changes`, query).then(
      ({ files, git_changed, ignored, left_out }) =>
        fill(
          place,
          ...files.slice(0, mostFiles).map(changedFile),
          files.length > mostFiles && h("p.quiet", `And ${files.length - mostFiles} more.`),
          git_changed && h("p.quiet", ".git changed."),
          ignored > 0 && h("p.quiet", `Changed files that git ignores: ${ignored}.`),
          left_out.length > 0 && h("p.quiet", `Changed, but left out: ${left_out.join(", ")}.`),
          files.length + ignored + left_out.length === 0 &&
            !git_changed &&
            h("p.quiet", "No file's content changed."),
        ),
      (error) => fill(place, h("span.quiet", error.message)),
    );
    return [place];
  });
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function changesView(sandbox, signal) {
  return h("div.card.padded", !signal.aborted && `Use paddock diff ${sandbox.name}.`);
}
