// What a tool gave back: whole, or with a mark and a way to all of it.

import { coloured } from "./ansi.js";
import { get } from "./api.js";
import { button } from "./buttons.js";
import { plainValue, toolCall } from "./calls.js";
import { fill, h } from "./dom.js";
import { faithfulObject } from "./format.js";

const shownLines = 12;
const shownCharacters = 2000;
// An event keeps about this much of a result, and of a call's arguments.
const recordedResultBytes = 196;
const recordedCallBytes = 296;

/** @param {string} text */
const bytesIn = (text) => new Blob([text]).size;
/** @param {number} number */
const exactly = (number) => number.toLocaleString("en");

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
export function shortened(start, label, whole) {
  const element = h("div.shortened", start, button("button.rest", label, async () => fill(element, await whole())));
  return element;
}

/**
 * Some tools wrap what was printed in JSON.
 * @param {string} text
 */
function unwrapped(text) {
  const object = text.startsWith("{") && faithfulObject(text);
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
  for (const piece of ofScript ? text.split(/^(\{".*\})$/m) : [text]) element.append(unwrapped(piece) || "");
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
  const start = text.slice(0, shownCharacters).split("\n", shownLines).join("\n");
  const readable = ofScript ? start.split(/^\{"/m)[0] : start;
  const label = bytes ? `Show all ${exactly(bytes)} bytes` : "Show all of it";
  return shortened(coloured(`${readable}…`), label, async () => wholeResult(bytes ? await fetchWhole() : text, ofScript));
}

/**
 * The parts of an event's turn that have its call's id.
 * @param {Sandbox} sandbox
 * @param {TimelineEvent} event
 * @param {string} kind
 */
async function partsBehind(sandbox, event, kind) {
  const { request, reply } = await wholeTurn(sandbox, Number(event.turn));
  const ofKind = (kind === "tool_call" ? reply : request).filter((part) => part.kind === kind);
  const named = ofKind.filter((part) => part.id === event.call);
  return named.length > 0 ? named : ofKind;
}

/**
 * The body of a `tool.result` on the timeline.
 * @param {TimelineEvent} event
 * @param {Sandbox} sandbox
 */
export function recordedResult(event, sandbox) {
  const [text, bytes] = [`${event.text ?? ""}`, Number(event.bytes)];
  // Escapes make the record longer than the result.
  const isCut = bytes > bytesIn(text) || (bytesIn(text) > recordedResultBytes && text.includes("\\"));
  if (!isCut) return h("pre", text);
  const start = h("pre", `${text}…`);
  if (!event.turn || sandbox.caller) return h("div", start, h("p.quiet", `The timeline keeps only the start of these ${exactly(bytes)} bytes.`));
  return shortened(start, `Show all ${exactly(bytes)} bytes`, async () => {
    const parts = await partsBehind(sandbox, event, "tool_result");
    return h("div", ...parts.map((part) => coloured(part.text)));
  });
}

/**
 * The arguments of a `tool.call` or a `tool.refused` on the timeline.
 * @param {TimelineEvent} event
 * @param {Sandbox} sandbox
 */
export function recordedCall(event, sandbox) {
  const text = `${event.arguments ?? ""}`;
  const start = toolCall("", text);
  if (faithfulObject(text) || bytesIn(text) <= recordedCallBytes) return start;
  if (!event.turn || sandbox.caller) return h("div", start, h("p.quiet", "The timeline may keep only the start of this call."));
  return shortened(start, "Show the whole call", async () => {
    const parts = await partsBehind(sandbox, event, "tool_call");
    return h("div", ...parts.map((part) => toolCall("", part.text)));
  });
}
