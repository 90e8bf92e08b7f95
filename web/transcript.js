import { disclosure, fields, h } from "./dom.js";
import { faithfulObject } from "./format.js";

const longText = 700;

/**
 * Text that folds away if it is long.
 * @param {string} name as for h()
 * @param {string} text
 */
export function excerpt(name, text) {
  const start = text.slice(0, longText).split("\n", 8).join("\n");
  if (start.length >= text.trimEnd().length) return h(name, text.trimEnd());
  return h("div.excerpt", h(name, `${start}…`), disclosure("All of it", () => [h(name, text)]));
}

/** @param {string} text */
export function toolArguments(text) {
  const parsed = text.length <= longText && faithfulObject(text);
  return parsed ? h("div.arguments", fields(parsed)) : excerpt("pre", text);
}

/**
 * Only speech is open, since tools have events of their own.
 * @param {Part} part
 */
function partOf({ role = "", kind, name = "", text = "" }) {
  const speaks = kind === "text" && ["user", "assistant"].includes(role);
  const label = kind === "text" ? role : `${kind.replace("_", " ")} ${name}`;
  if (!speaks) return disclosure(label, () => [h("pre", text)]);
  return h(role === "user" ? "div.part.user" : "div.part", h("span.who", label), excerpt("p", text));
}

/** @param {Exchange} exchange */
export function transcript({ transcript: parts, delivered }) {
  const element = h("div.transcript");
  for (const part of parts) element.append(partOf(part));
  if (delivered) {
    const got = h("div.delivered", h("span.who", "A call was refused, or still waits. The reply without it:"));
    got.append(transcript(delivered));
    element.append(got);
  }
  return element;
}
