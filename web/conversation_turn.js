// One turn as elements. A tool's result comes with a later turn, and is put beneath its call.

import { forkAt } from "./acts.js";
import { coloured } from "./ansi.js";
import { toolCall } from "./calls.js";
import { mark, mentions } from "./conversation_marks.js";
import { retold, typedIn } from "./conversation_outline.js";
import { disclosure, fill, h, set } from "./dom.js";
import { counted, moment, turnCost } from "./format.js";
import { markdown } from "./markdown.js";
import { beginningOf, result, wholeResult, wholeTurn } from "./results.js";

const longCall = 3000;

/** @type {Record<string, string>} what a reason for stopping means, where it is not the usual one */
const endings = {
  max_tokens: "The reply was cut off at its limit of tokens.",
  max_output_tokens: "The reply was cut off at its limit of tokens.",
  length: "The reply was cut off at its limit of tokens.",
  incomplete: "The reply was cut off.",
  refusal: "The model refused to go on.",
  content_filter: "The provider's filter stopped the reply.",
};

/** @typedef {{part: ReadablePart, turn: number, step: HTMLElement, verdict: HTMLElement, answer: HTMLElement}} Call */

/** @param {ReadablePart} part */
function asWritten({ role, kind, name, text }) {
  if (kind === "tool_call") return toolCall(name ?? "", text);
  return h("div", h("div.who", kind === "text" ? role : kind.replace("_", " ")), coloured(text));
}

export class TurnPainter {
  /** @type {Map<string, Call[]>} by their ids, which some providers repeat or leave out */
  #calls = new Map();
  /** @type {{words: RegExp | null} | null} set while the turn that the address names is painted */
  #sought = null;
  /** @type {Element[]} the results that it has put beneath earlier turns' calls */
  #placed = [];

  /** @param {Sandbox} sandbox */
  constructor(sandbox) {
    this.sandbox = sandbox;
  }

  /**
   * Turns must come in order.
   * @param {ReadableTurn} turn
   * @param {ReadableTurn | undefined} parent
   * @param {{words: RegExp | null} | null} sought lays open its results, and whatever has these words
   * @returns {{element: HTMLElement, target: Element}} the target is what someone who seeks it came for
   */
  paint(turn, parent, sought) {
    this.#sought = sought;
    this.#placed = [];
    const element = set(h("div.turn", ...this.#request(turn, parent)), { "data-turn": turn.turn });
    for (const part of turn.reply) element.append(this.#replied(turn, part));
    const ending = turn.stop_reason.toLowerCase();
    if (Object.hasOwn(endings, ending)) element.append(h("p.mishap.waiting", endings[ending]));
    const words = sought?.words ?? null;
    const marks = words ? [...this.#placed, element].flatMap((root) => mark(root, words)) : [];
    // The word may be one that Markdown does not show, such as a link's title.
    const about = element.appendChild(this.#about(turn, words !== null && marks.length === 0));
    if (words && marks.length === 0) marks.push(...mark(about, words).slice(0, 1));
    return { element, target: marks[0] ?? this.#placed[0] ?? element };
  }

  /**
   * Says what became of a call.
   * @param {number} turn
   * @param {string} id
   * @param {string} tone
   * @param {string} words none if the call simply ran
   * @returns {boolean} whether the call has been painted
   */
  judge(turn, id, tone, words) {
    const calls = this.#calls.get(id)?.filter((call) => call.turn === turn) ?? [];
    for (const { step, verdict } of calls) {
      step.className = `step ${tone}`;
      if (verdict.textContent !== words) fill(verdict, words);
    }
    return calls.length > 0;
  }

  /**
   * @param {string} label
   * @param {boolean} open
   * @param {() => Child[]} content
   */
  #fold(label, open, content) {
    return open ? set(h("details", h("summary", label), h("div", ...content())), { open: "" }) : disclosure(label, content);
  }

  /**
   * @param {string} label
   * @param {ReadableTurn} turn
   * @param {ReadablePart[]} parts
   */
  #folded(label, turn, parts) {
    return parts.length > 0 && this.#fold(label, mentions(parts, this.#sought?.words), () => this.#written(turn, parts));
  }

  /**
   * @param {ReadableTurn} turn
   * @param {ReadablePart[]} parts
   */
  #written(turn, parts) {
    return parts.map((part) => (part.bytes ? this.#result(turn, part, false) : asWritten(part)));
  }

  /**
   * @param {ReadableTurn} turn
   * @param {ReadableTurn | undefined} parent
   */
  #request(turn, parent) {
    const fresh = turn.request.slice(retold(turn));
    const typed = typedIn(turn, parent);
    const results = fresh.filter((part) => part.kind === "tool_result");
    const added = fresh.filter((part) => part.kind !== "tool_result" && !typed.includes(part));
    return [
      this.#folded("Earlier messages, sent again", turn, turn.request.slice(0, retold(turn))),
      ...results.map((part) => this.#answer(turn, part)),
      ...typed.map((part) => h("p.said.typed", part.text.trim())),
      this.#folded(`${counted(added.length, "note")} that the agent added`, turn, added),
    ];
  }

  /**
   * @param {ReadableTurn} turn
   * @param {ReadablePart} part
   */
  #replied(turn, part) {
    if (part.kind === "tool_call") return this.#call(turn, part);
    if (part.kind === "tool_result") return this.#answer(turn, part) ?? "";
    if (part.kind === "text") return part.markdown ? markdown(part.markdown) : h("p.said", part.text);
    return this.#folded(part.kind === "thinking" ? "Thinking" : "More of the reply", turn, [part]) || "";
  }

  /**
   * @param {ReadableTurn} turn
   * @param {ReadablePart} part
   */
  #call(turn, part) {
    const { name = "", text, script = [], id = "" } = part;
    const isSought = mentions([part], this.#sought?.words);
    const whole = () => {
      if (script.length === 0) return toolCall(name, text);
      const source = this.#fold("The script that holds this", false, () => [toolCall(name, text)]);
      return h("div.call", ...script.map((call) => toolCall(call.name, call.text)), source);
    };
    const shown = text.length > longCall && !isSought ? beginningOf("Show the whole call", whole) : whole();
    const verdict = h("p.verdict", part.withheld && "Held back: this call waits for an answer, or was refused.");
    const answer = h("div.answer");
    const step = h(part.withheld ? "div.step.waiting" : "div.step", shown, verdict, answer);
    if (!this.#calls.has(id)) this.#calls.set(id, []);
    this.#calls.get(id)?.push({ part, turn: turn.turn, step, verdict, answer });
    return step;
  }

  /**
   * Returns the result only if there is no call to put it beneath.
   * @param {ReadableTurn} turn
   * @param {ReadablePart} part
   */
  #answer(turn, part) {
    /** @param {Call} one */
    const awaits = (one) => [turn.parent, turn.turn].includes(one.turn) && !one.answer.hasChildNodes();
    const call = this.#calls.get(part.id ?? "")?.find(awaits);
    const shown = this.#result(turn, part, call?.part.script !== undefined);
    if (!call) return h("div.step", h("div.who", "The result of an earlier call"), shown);
    call.answer.append(shown);
    if (call.turn !== turn.turn) this.#placed.push(shown);
    return null;
  }

  /**
   * @param {ReadableTurn} turn
   * @param {ReadablePart} part
   * @param {boolean} ofScript
   */
  #result(turn, part, ofScript) {
    if (this.#sought) return wholeResult(part.text, ofScript);
    return result(part, ofScript, async () => {
      const { request, reply } = await wholeTurn(this.sandbox, turn.turn);
      return [...request, ...reply][[...turn.request, ...turn.reply].indexOf(part)].text;
    });
  }

  /**
   * @param {ReadableTurn} turn
   * @param {boolean} open
   */
  #about(turn, open) {
    const about = this.#fold(`Turn ${turn.turn}`, open, () => [
      h("p.quiet", [turn.model, moment(turn.ended_at), turnCost(turn)].join(" · ")),
      ...this.#written(turn, [...turn.request, ...turn.reply]),
      h("div.buttons", forkAt(this.sandbox, turn.turn)),
    ]);
    about.classList.add("about");
    return about;
  }
}
