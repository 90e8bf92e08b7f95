// What a tool gave back: whole, or with a mark and a way to all of it.

import { coloured } from "./ansi.js";
import { get } from "./api.js";
import { button } from "./buttons.js";
import { plainValue } from "./calls.js";
import { fill, h } from "./dom.js";
import { exactly, faithfulObject } from "./format.js";

const shownLines = 12;
const shownCharacters = 2000;

/**
 * A turn with nothing shortened.
 * @param {Sandbox} sandbox
 * @param {number} number
 */
export async function wholeTurn(sandbox, number) {
  /** @type {{turns: ReadableTurn[]}} */
  const { turns } = await get(`sandboxes/${sandbox.id}/reading`, { after: number - 1, whole: 1 });
  if (turns[0]?.turn !== number) throw new Error(`Turn ${number} is not in the history.`);
  return turns[0];
}

/**
 * @param {Child} start
 * @param {string} label
 * @param {() => Child | Promise<Child>} whole takes the place of the start
 */
function shortened(start, label, whole) {
  const element = h("div.shortened", start, button("button.rest", label, async () => fill(element, await whole())));
  return element;
}

/**
 * As much of it as fits a few lines.
 * @param {string} label
 * @param {() => Child} whole
 */
export const beginningOf = (label, whole) => shortened(h("div.beginning", whole()), label, whole);

/**
 * Some tools wrap what was printed in JSON.
 * @param {string} text
 */
function unwrapped(text) {
  const object = text.startsWith("{") && !text.includes("\n") && faithfulObject(text);
  if (object && Object.keys(object).length === 0) return h("p.quiet", "An empty result.");
  if (!object) return text.trim() !== "" && coloured(text.replace(/^\n|\n$/g, ""));
  const { output, ...rest } = object;
  if (typeof output !== "string") return h("div.arguments", plainValue(object));
  const facts = Object.entries(rest).map(([name, value]) => h("span", `${name.replaceAll("_", " ")} `, plainValue(value)));
  return h("div", coloured(output), h("div.facts", ...facts));
}

/**
 * @param {string} text
 * @param {boolean} [ofScript] each line of JSON is then the result of one of its calls
 */
export function wholeResult(text, ofScript) {
  if (text.trim() === "") return h("p.quiet", "No output.");
  const element = h("div.result");
  for (const piece of ofScript ? text.split(/^(\{(?:".*)?\})$/m) : [text]) element.append(unwrapped(piece) || "");
  return element;
}

/**
 * @param {ReadablePart} part
 * @param {boolean} ofScript
 * @param {() => Promise<string>} fetchWhole
 */
export function result({ text, bytes }, ofScript, fetchWhole) {
  const lines = text.trimEnd().split(ofScript ? /\n|\\n/ : "\n").length;
  if (!bytes && lines <= shownLines && text.length <= shownCharacters) return wholeResult(text, ofScript);
  // JSON that is cut short could only be shown raw.
  if (!bytes && (ofScript || text.startsWith("{"))) return beginningOf("Show all of it", () => wholeResult(text, ofScript));
  const start = text.slice(0, shownCharacters).split("\n", shownLines).join("\n").replace(/\p{Cc}\[[\d;]*$/u, "");
  const readable = ofScript ? start.split(/^\{"/m)[0] : start;
  const label = bytes ? `Show all ${exactly(bytes, "byte")}` : "Show all of it";
  return shortened(coloured(`${readable}…`), label, async () => wholeResult(bytes ? await fetchWhole() : text, ofScript));
}
