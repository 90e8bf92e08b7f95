// A run as a conversation: each prompt, what the agent said and did, and what came of it.

import { get, poll } from "./api.js";
import { commandsAndOutput, eventsOf, mishap, verdictOf } from "./conversation_events.js";
import { patternOf } from "./conversation_marks.js";
import { costOf, outcome } from "./conversation_outcome.js";
import { outline, typedIn } from "./conversation_outline.js";
import { TurnPainter } from "./conversation_turn.js";
import { disclosure, fill, h } from "./dom.js";
import { abridged, counted } from "./format.js";
import { wholeTurn } from "./results.js";

/** @typedef {import("./conversation_outline.js").Aside} Aside */
/** @typedef {import("./conversation_outline.js").Chapter} Chapter */
/** @typedef {{turn?: number, words?: string}} Place where to open, and what to mark there */

const eventKinds = "tool.call,tool.refused,approval.granted,llm.failed,llm.refused,checkpoint.taken,history.forgotten";

/**
 * Gives a parent just these children. One that stays is not touched, so what is open or selected lasts.
 * @param {Element} parent
 * @param {Element[]} children
 */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let place = parent.firstElementChild;
  for (const child of children) {
    if (child === place) place = place.nextElementSibling;
    else parent.insertBefore(child, place);
  }
}

/**
 * @template V
 * @param {Map<number, V>} map
 * @param {number} key
 * @param {() => V} make
 */
function kept(map, key, make) {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

class Conversation {
  element = h("div.prompts");
  /** @type {Map<number, ReadableTurn>} */
  turns = new Map();
  /** @type {Element | undefined} what the address points at, once it has been painted */
  target;
  #lastTurn = 0;
  #lastEvent = 0;
  /** @type {Map<number, HTMLElement>} by turn */
  #painted = new Map();
  /** @type {Map<number, HTMLElement>} by thread */
  #asides = new Map();
  /** @type {Map<number, {card: HTMLElement, steps: HTMLElement, end: ReturnType<typeof outcome>}>} by first turn */
  #chapters = new Map();
  /** @type {{time: string, element: HTMLElement}[]} */
  #mishaps = [];
  /** @type {TimelineEvent[]} verdicts on calls whose turns have not come yet */
  #verdicts = [];
  /** @type {Map<unknown, unknown>} */
  #approvers = new Map();
  /** @type {TimelineEvent[]} */
  #checkpoints = [];

  /**
   * @param {Sandbox} sandbox
   * @param {AbortSignal} signal
   * @param {Place} place
   */
  constructor(sandbox, signal, place) {
    this.sandbox = sandbox;
    this.signal = signal;
    this.place = place;
    this.painter = new TurnPainter(sandbox);
  }

  /** Reads the next page of turns, and tells whether more follow. */
  async readTurns() {
    /** @type {{turns: ReadableTurn[], more: boolean}} */
    const { turns, more } = await get(`sandboxes/${this.sandbox.id}/reading`, { after: this.#lastTurn });
    for (const listed of turns) {
      const isSought = listed.turn === this.place.turn;
      const turn = isSought ? await wholeTurn(this.sandbox, listed.turn) : listed;
      const sought = isSought ? { words: patternOf(this.place.words ?? "") } : null;
      const { element, target } = this.painter.paint(turn, this.turns.get(turn.parent ?? 0), sought);
      if (isSought) this.target = target;
      this.turns.set(turn.turn, turn);
      this.#painted.set(turn.turn, element);
      this.#lastTurn = turn.turn;
    }
    if (turns.length > 0) this.#show();
    return more;
  }

  /** Reads the new events, and tells whether the history has been deleted since the last time. */
  async readEvents() {
    const { events, newest } = await eventsOf(this.sandbox, eventKinds, { after: this.#lastEvent });
    const isDeleted = this.#lastEvent > 0 && events.some((event) => event.kind === "history.forgotten");
    this.#lastEvent = newest;
    for (const event of events) {
      if (event.kind === "approval.granted") this.#approvers.set(event.approval, event.by);
      else if (event.kind === "checkpoint.taken") this.#checkpoints.push(event);
      else if (event.kind.startsWith("tool.") && event.turn) this.#verdicts.push(event);
      else if (event.why) this.#mishaps.push({ time: event.time, element: mishap(event) });
    }
    if (events.length > 0) this.#show();
    return isDeleted;
  }

  #show() {
    this.#verdicts = this.#verdicts.filter((event) => {
      const turn = Number(event.turn);
      if (turn > this.#lastTurn) return true;
      const isTold = this.painter.judge(turn, `${event.call ?? ""}`, ...verdictOf(event, this.#approvers));
      if (!isTold && event.kind === "tool.refused") this.#mishaps.push({ time: event.time, element: mishap(event) });
      return false;
    });
    const mishaps = this.#mishaps.toSorted((a, b) => b.time.localeCompare(a.time));
    /** @param {string} [time] */
    const mishapsBefore = (time) => {
      const start = time ? mishaps.findLastIndex((one) => one.time >= time) + 1 : 0;
      return mishaps.splice(start).reverse().map((one) => one.element);
    };
    const cards = outline(this.turns).map((chapter) => {
      const { card, steps, end } = kept(this.#chapters, chapter.first.turn, () => this.#newChapter(chapter.first.turn));
      const elements = chapter.steps.flatMap((step) =>
        "kind" in step ? [this.#aside(step)] : [...mishapsBefore(step.ended_at), ...this.#elementsOf([step])],
      );
      arrange(steps, [...elements, ...mishapsBefore(this.turns.get(chapter.next ?? 0)?.started_at)]);
      end.update(chapter, this.#checkpoints);
      return card;
    });
    arrange(this.element, [...cards, ...mishapsBefore()]);
  }

  /** @param {ReadableTurn[]} turns */
  #elementsOf(turns) {
    return turns.flatMap((turn) => this.#painted.get(turn.turn) ?? []);
  }

  /** @param {number} turn */
  #newChapter(turn) {
    const steps = h("div.steps");
    const end = outcome(this.sandbox, turn, this.signal);
    return { card: h("section.card.exchange", steps, end.element), steps, end };
  }

  /** @param {Aside} aside */
  #aside({ kind, turns }) {
    const element = kept(this.#asides, turns[0].thread, () => h("details.aside", h("summary"), h("div")));
    const [summary, body] = element.children;
    const task = typedIn(turns[0], undefined).at(-1)?.text.trim() ?? "";
    const label = [kind, abridged(task, 60), counted(turns.length, "turn"), costOf(turns)].filter(Boolean).join(" · ");
    if (summary.textContent !== label) fill(summary, label);
    arrange(body, this.#elementsOf(turns));
    return element;
  }
}

/** @param {Element} target */
async function reveal(target) {
  for (let fold = target.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
  target.closest(".turn")?.classList.add("sought");
  // The turns around it get their true heights only once they are near.
  for (let frame = 0; frame < 4; ++frame) {
    target.scrollIntoView({ block: target.matches("mark") ? "center" : "start" });
    await new Promise(requestAnimationFrame);
  }
}

/**
 * What the history lacks, if anything.
 * @param {Conversation} conversation with all its turns read
 */
function gapIn({ turns, sandbox, place }) {
  const [first] = turns.keys();
  if (place.turn && !turns.has(place.turn)) return `Turn ${place.turn} is not in the history.`;
  if (first === undefined) return sandbox.turns > 0 ? "The conversation has been deleted." : "";
  return first > 1 ? `The turns before turn ${first} have been deleted.` : "";
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 * @param {Place} place
 */
export function conversationView(sandbox, signal, place) {
  if (sandbox.caller) {
    return h("p.card.padded.quiet", "An operator reads no conversation of another's sandbox. Its timeline shows what was done.");
  }
  const notice = h("p.quiet", "Loading…");
  const commands = /** @type {HTMLDetailsElement} */ (disclosure("Commands and output", () => [commandsAndOutput(sandbox, signal)]));
  commands.open = sandbox.turns === 0;
  let conversation = new Conversation(sandbox, signal, place);
  const view = h("div.conversation", notice, conversation.element, commands);

  async function read() {
    for (let more = true; more && !signal.aborted; ) {
      more = await conversation.readTurns();
      if (conversation.target) reveal(conversation.target);
      conversation.target = undefined;
    }
    if (await conversation.readEvents()) {
      const { element, turns } = conversation;
      conversation = new Conversation({ ...sandbox, turns: turns.size }, signal, {});
      element.replaceWith(conversation.element);
      return read();
    }
    return gapIn(conversation);
  }
  poll(signal, 1000, async () => {
    const words = await read();
    if (notice.textContent !== words) fill(notice, words);
  });
  return view;
}
