import { get } from "./api.js";
import { disclosure, fields, fill, h, link } from "./dom.js";
import { faithfulObject, moment, turnCost } from "./format.js";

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
 * @param {Part} part
 * @param {boolean} whole otherwise only speech is open, since tools have events of their own
 */
function partOf({ role = "", kind, name = "", text = "" }, whole) {
  const speaks = kind === "text" && ["user", "assistant"].includes(role);
  const label = kind === "text" ? role : `${kind.replace("_", " ")} ${name}`;
  if (!speaks && !whole) return disclosure(label, () => [h("pre", text)]);
  const content = whole ? h(speaks ? "p" : "pre", text) : excerpt("p", text);
  return h(role === "user" && speaks ? "div.part.user" : "div.part", h("span.who", label), content);
}

/**
 * @param {Exchange} exchange
 * @param {boolean} whole
 */
export function transcript({ transcript: parts, delivered }, whole) {
  const element = h("div.transcript");
  for (const part of parts) element.append(partOf(part, whole));
  if (delivered) {
    const got = h("div.delivered", h("span.who", "A call was refused, or still waits. The reply without it:"));
    got.append(transcript(delivered, whole));
    element.append(got);
  }
  return element;
}

/**
 * @param {string} sandbox
 * @param {number} number
 */
export function turnView(sandbox, number) {
  const body = h("div.card.padded");
  const next = h("span");
  async function load() {
    const { turns } = await get(`sandboxes/${encodeURIComponent(sandbox)}/turns`, { after: number - 1 });
    const [turn] = turns;
    if (turn?.turn !== number) throw new Error("This turn is not in the history.");
    const facts = [turn.model, moment(turn.ended_at), turnCost(turn)];
    fill(body, h("p.quiet", facts.join(" · ")), transcript(turn, true));
    if (turns.length > 1) fill(next, link(["sandboxes", sandbox, number + 1], "a", "Next turn"));
  }
  load().catch((error) => fill(body, h("p.quiet", error.message)));
  return h(
    "div.view",
    h("h1", link(["sandboxes", sandbox], "a", sandbox), ` / Turn ${number}`),
    body,
    h("div.buttons", number > 1 && link(["sandboxes", sandbox, number - 1], "a", "Previous turn"), next),
  );
}
