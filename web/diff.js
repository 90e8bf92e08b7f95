// One file's changes, and what is to be said beside a list of them.

import { button } from "./buttons.js";
import { disclosure, h, set } from "./dom.js";
import { exactly } from "./format.js";

/**
 * @typedef {object} ChangedFile
 * @property {string} path
 * @property {string} status
 * @property {boolean} runs_on_host
 * @property {number} [added]
 * @property {number} [removed]
 * @property {boolean} [binary]
 * @property {string} [patch]
 */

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

const linesAtOnce = 2000;
const pathsInSight = 8;

/** @type {Record<string, string>} */
const modes = { 100644: "a plain file", 100755: "executable", 120000: "a symbolic link" };

/**
 * What a line before the hunks says that the file's heading does not.
 * @param {string} line
 */
function meaningOf(line) {
  const [, what, mode] = /^(new|new file|deleted file) mode (\d+)$/.exec(line) ?? [];
  if (what === "new") return `It is now ${modes[mode]}.`;
  if (!what || mode === "100644") return "";
  return `It ${what === "new file" ? "is" : "was"} ${modes[mode]}.`;
}

/**
 * @param {string} patch
 * @returns {{name: string, text: string, number?: number}[]}
 */
function linesOf(patch) {
  const lines = [];
  let [before, after, inHunks] = [0, 0, false];
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (text.startsWith("diff --git ")) inHunks = false;
    if (hunk) {
      [before, after, inHunks] = [Number(hunk[1]), Number(hunk[2]), true];
      if (after > 1) lines.push({ name: "span.aside", text: "⋯" });
    } else if (!inHunks) {
      if (meaningOf(text)) lines.push({ name: "span.aside", text: meaningOf(text) });
    } else if (text.startsWith("+")) lines.push({ name: "ins", text, number: after++ });
    else if (text.startsWith("-")) lines.push({ name: "del", text, number: before++ });
    else if (text.startsWith("\\")) lines.push({ name: "span.aside", text: text.slice(2) });
    else {
      before++;
      lines.push({ name: "span", text, number: after++ });
    }
  }
  return lines;
}

/**
 * A patch in git's form, with numbered lines.
 * @param {string} patch
 */
function patchView(patch) {
  const lines = linesOf(patch);
  if (lines.length === 0) return h("p.quiet", "No line has changed: the file is empty, or only its permissions differ.");
  const shown = h("pre.patch.numbered");
  const more = button("button", "", addLines);
  function addLines() {
    for (const { name, text, number } of lines.splice(0, linesAtOnce)) {
      shown.append(set(h(name, text), { "data-line": number ?? "" }));
    }
    more.textContent = `Show more (${exactly(lines.length, "line")} to go)`;
    more.hidden = lines.length === 0;
  }
  addLines();
  return h("div", shown, more);
}

/**
 * The file's patch, or why there is none.
 * @param {ChangedFile | undefined} file
 */
export function fileDiff(file) {
  if (!file) return h("p.quiet", "No change was found under this name; ", h("code", "paddock diff"), " shows all.");
  if (file.binary) return h("p.quiet", "It is binary, or larger than 8 MiB, so no lines are shown.");
  if (file.patch !== undefined) return patchView(file.patch);
  return h("p.quiet", "Its patch is too long to show here; ", h("code", "paddock diff"), " prints it.");
}

/**
 * @param {ChangedFile} file
 * @returns {Child[]}
 */
export function fileHeading(file) {
  return [
    h(`span.status.${file.status}`, file.status),
    h("code.grow", file.path),
    file.runs_on_host && h("span.badge.waiting", "tools on your machine run this file"),
    file.binary && h("span.quiet", "binary or over 8 MiB"),
    file.binary === false && h("span.sizes", h("span.added", `+${file.added}`), h("span.deleted", `−${file.removed}`)),
  ];
}

/**
 * Those that the host would run come first.
 * @param {ChangedFile[]} files
 */
export const byUrgency = (files) => [...files].sort((a, b) => Number(b.runs_on_host) - Number(a.runs_on_host));

/**
 * A sentence and all of its paths, or nothing if there are none.
 * @param {string} sentence
 * @param {string[]} paths
 */
export function remark(sentence, paths) {
  if (paths.length === 0) return null;
  /** @param {string[]} some */
  const listed = (some) => {
    const list = h("ul");
    for (const path of some) list.append(h("li", h("code", path)));
    return list;
  };
  const rest = paths.slice(pathsInSight);
  return h(
    "div.remark",
    h("p", sentence),
    listed(paths.slice(0, pathsInSight)),
    rest.length > 0 && disclosure(`And ${rest.length} more`, () => [listed(rest)]),
  );
}

/** @param {string} text */
export const notice = (text) => h("div.remark", h("p", text));

/**
 * The warnings of `paddock diff`.
 * @param {Omit<Changes, "files">} changes
 * @returns {Child[]}
 */
export const remarksOn = (changes) => [
  remark("Review these too: git ignores them, but tools on your machine run what they say.", changes.ignored_runnables),
  changes.ignored > 0 && notice(`Not shown: ${exactly(changes.ignored, "changed file")} that git ignores.`),
  remark("These have changed too, but checkpoints leave them out, so they cannot be shown or undone:", changes.left_out),
  changes.git_changed && notice(".git has changed too, and is not shown."),
  ...changes.notices.map(notice),
  !changes.exact && notice("Files were changing when a checkpoint was taken, so this is inexact."),
];
