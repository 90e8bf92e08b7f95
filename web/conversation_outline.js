// Sorts a sandbox's turns into prompts, with what the agent did on the side in its place among them.

/**
 * @typedef {object} Aside a thread that is no part of the conversation with the person
 * @property {"Subagent" | "Side call"} kind
 * @property {ReadableTurn[]} turns
 *
 * @typedef {object} Chapter a prompt and all that followed it
 * @property {ReadableTurn} first
 * @property {ReadableTurn[]} turns those of its asides too
 * @property {(ReadableTurn | Aside)[]} steps
 * @property {number} [next] the turn of the next prompt
 */

// Text that comes with a tool's result sooner than this is the agent's, such as a skill's.
const timeToTypeMs = 3000;
// How the texts begin that agents add in the person's name, beside those between tags.
const addedBeginnings = ["# AGENTS.md instructions", "[SUGGESTION MODE"];

/** @param {string} text */
function isAdded(text) {
  const tag = /^<([\w-]+)/.exec(text)?.[1];
  if (tag) return text.endsWith(">") && text.includes(`</${tag}`);
  return text === "" || addedBeginnings.some((start) => text.startsWith(start));
}

/**
 * How many parts of a request tell an earlier conversation again.
 * @param {ReadableTurn} turn
 */
export const retold = (turn) => turn.request.findLastIndex((part) => part.role === "assistant" && part.kind !== "other") + 1;

/** @param {ReadableTurn} turn */
const callsTools = (turn) => turn.reply.some((part) => part.kind === "tool_call");

/**
 * The parts that a person typed.
 * @param {ReadableTurn} turn
 * @param {ReadableTurn | undefined} parent
 */
export function typedIn(turn, parent) {
  const fresh = turn.request.slice(retold(turn));
  const isHasty = parent && Date.parse(turn.started_at) - Date.parse(parent.ended_at) < timeToTypeMs;
  if (isHasty && fresh.some((part) => part.kind === "tool_result")) return [];
  return fresh.filter((part) => part.role === "user" && part.kind === "text" && !isAdded(part.text.trim()));
}

/**
 * The threads that are asides, by their numbers.
 * @param {Map<number, ReadableTurn>} turns
 */
function asidesAmong(turns) {
  /** @type {Map<number, ReadableTurn[]>} */
  const threads = new Map();
  /** @type {Map<number | null, number>} the first turn of the same thread that continues each */
  const followers = new Map();
  for (const turn of turns.values()) {
    if (!threads.has(turn.thread)) threads.set(turn.thread, []);
    threads.get(turn.thread)?.push(turn);
    const goesOn = turns.get(turn.parent ?? 0)?.thread === turn.thread;
    if (goesOn && !followers.has(turn.parent)) followers.set(turn.parent, turn.turn);
  }
  const hasTools = [...turns.values()].some((turn) => turn.offers_tools || callsTools(turn));
  /** @type {Map<number, Aside>} */
  const asides = new Map();
  let callEnds = 0;
  for (const turn of turns.values()) {
    const thread = threads.get(turn.thread) ?? [];
    if (thread[0] === turn) {
      const isLone = hasTools && turn.offers_tools === false && thread.length === 1 && !callsTools(turn);
      if (turn.agent) asides.set(turn.thread, { kind: "Subagent", turns: thread });
      else if (isLone) asides.set(turn.thread, { kind: "Side call", turns: thread });
      else if (turn.turn < callEnds && !turn.parent) asides.set(turn.thread, { kind: "Subagent", turns: thread });
    }
    if (callsTools(turn)) callEnds = Math.max(callEnds, followers.get(turn.turn) ?? 0);
  }
  // With nothing else to read, the asides are the conversation.
  if (asides.size === threads.size) asides.clear();
  return asides;
}

/**
 * @param {Map<number, ReadableTurn>} turns by their numbers, in order
 * @returns {Chapter[]}
 */
export function outline(turns) {
  const asides = asidesAmong(turns);
  /** @type {Chapter[]} */
  const chapters = [];
  /** @type {Aside[]} those that come before the first prompt */
  const early = [];
  for (const turn of turns.values()) {
    const aside = asides.get(turn.thread);
    const chapter = chapters.at(-1);
    if (!aside && (!chapter || typedIn(turn, turns.get(turn.parent ?? 0)).length > 0)) {
      if (chapter) chapter.next = turn.turn;
      chapters.push({ first: turn, turns: [turn], steps: [turn] });
    } else if (!chapter) {
      if (aside?.turns[0] === turn) early.push(aside);
    } else {
      chapter.turns.push(turn);
      if (!aside || aside.turns[0] === turn) chapter.steps.push(aside ?? turn);
    }
  }
  chapters[0]?.steps.splice(1, 0, ...early);
  chapters[0]?.turns.unshift(...early.flatMap((aside) => aside.turns.filter((turn) => turn.turn < chapters[0].first.turn)));
  return chapters;
}
