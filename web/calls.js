// A tool call as a command, an edit or plain fields. Every argument is shown, in one way or another.

import { h } from "./dom.js";
import { commandLine, faithfulObject } from "./format.js";

// What agents call their tools' arguments.
const names = {
  command: ["command", "cmd"],
  path: ["file_path", "filePath", "notebook_path", "path"],
  before: ["old_string", "oldString", "old_str", "oldText"],
  after: ["new_string", "newString", "new_str", "newText"],
  content: ["content", "file_text"],
  patch: ["input", "patchText", "patch", "diff"],
};
const patchStart = /^\s*(\*\*\* Begin Patch|@@|diff --git |--- )/;

/**
 * Any value of JSON, without its punctuation.
 * @param {unknown} value
 * @param {number} [depth]
 * @returns {Child}
 */
export function plainValue(value, depth = 0) {
  if (typeof value !== "object" || value === null) return value === "" ? h("i", "empty") : `${value}`;
  const entries = Object.entries(value);
  if (entries.length === 0) return h("i", "none");
  if (depth > 8) return JSON.stringify(value);
  if (Array.isArray(value)) {
    const list = h("ol.values");
    for (const item of value) list.append(h("li", plainValue(item, depth + 1)));
    return list;
  }
  const object = /** @type {Record<string, unknown>} */ (value);
  const list = h("dl.fields");
  const edit = takeEdit(object);
  for (const [name, member] of Object.entries(object)) list.append(h("dt", name), h("dd", plainValue(member, depth + 1)));
  return edit ? h("div", edit, list) : list;
}

/** @param {string} text */
const linesOf = (text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));

/** @param {string[]} lines each with the sign that a patch gives it */
function diff(lines) {
  /** @type {Record<string, string>} */
  const looks = { "+": "ins", "-": "del", "@": "span.quiet", "*": "b" };
  const element = h("pre.edit");
  for (const line of lines) element.append(h(looks[line[0]] ?? "span", `${line}\n`));
  return element;
}

/**
 * The lines that both texts begin or end with are context.
 * @param {string} before
 * @param {string} after
 */
function replacement(before, after) {
  const [old, now] = [before, after].map((text) => (text === "" ? [] : text.split("\n")));
  const most = Math.min(old.length, now.length);
  let start = 0;
  let end = 0;
  while (start < most && old[start] === now[start]) ++start;
  while (start + end < most && old.at(-1 - end) === now.at(-1 - end)) ++end;
  return diff([
    ...old.slice(0, start).map((line) => ` ${line}`),
    ...old.slice(start, old.length - end).map((line) => `-${line}`),
    ...now.slice(start, now.length - end).map((line) => `+${line}`),
    ...old.slice(old.length - end).map((line) => ` ${line}`),
  ]);
}

/**
 * @param {Record<string, unknown>} object
 * @param {string[]} choices
 */
const textAmong = (object, choices) => choices.find((name) => typeof object[name] === "string");

/**
 * Removes a member, so that it is not shown twice.
 * @param {Record<string, unknown>} object
 * @param {string} name
 */
function take(object, name) {
  const value = object[name];
  delete object[name];
  return typeof value === "string" ? value : commandLine(value);
}

/** @param {Record<string, unknown>} object */
function takeEdit(object) {
  const [before, after] = [textAmong(object, names.before), textAmong(object, names.after)];
  if (before && after) return replacement(take(object, before), take(object, after));
  const patch = textAmong(object, names.patch);
  if (patch && patchStart.test(`${object[patch]}`)) return diff(linesOf(take(object, patch)));
  return null;
}

/** @param {Record<string, unknown>} object */
function takeCommand(object) {
  /** @param {unknown} value */
  const isWords = (value) => Array.isArray(value) && value.every((word) => typeof word === "string");
  const name = textAmong(object, names.command) ?? names.command.find((one) => isWords(object[one]));
  return name && h("pre.command", take(object, name));
}

/**
 * @param {string} tool
 * @param {string} text its arguments: JSON, or whatever else the tool takes
 */
export function toolCall(tool, text) {
  const title = h("div.title", h("b", tool));
  const rest = faithfulObject(text);
  if (!rest) return h("div.call", title, patchStart.test(text) ? diff(linesOf(text)) : h("pre", text));
  const path = textAmong(rest, names.path);
  const content = path && textAmong(rest, names.content);
  if (path) title.append(h("code", take(rest, path)));
  const written = content && diff(linesOf(take(rest, content)).map((line) => `+${line}`));
  // Beside a path, an editor's `command` is no shell's.
  const parts = [!path && takeCommand(rest), written, takeEdit(rest)];
  return h("div.call", title, ...parts, Object.keys(rest).length > 0 && h("div.arguments", plainValue(rest)));
}
