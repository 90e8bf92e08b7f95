// What the timeline adds to a conversation: verdicts on calls, failures, commands and their output.

import { coloured } from "./ansi.js";
import { get, poll } from "./api.js";
import { button } from "./buttons.js";
import { h, keyed } from "./dom.js";
import { commandLine } from "./format.js";

/**
 * The events of some kinds in a range, oldest first.
 * @param {Sandbox} sandbox
 * @param {string} kinds
 * @param {{after?: number, before?: number}} range
 * @param {number} [enough] once it has this many, older ones are left, and `before` leads to them
 * @returns {Promise<EventPage>}
 */
export async function eventsOf(sandbox, kinds, range, enough = Infinity) {
  /** @type {EventPage} */
  const all = await get(`sandboxes/${sandbox.id}/timeline`, { kinds, ...range });
  while (all.before && all.events.length < enough) {
    /** @type {EventPage} */
    const older = await get(`sandboxes/${sandbox.id}/timeline`, { kinds, ...range, before: all.before });
    all.events.push(...older.events);
    all.before = older.before;
  }
  all.events.reverse();
  return all;
}

/**
 * The tone and the words for a `tool.call` or a `tool.refused`.
 * @param {TimelineEvent} event
 * @param {Map<unknown, unknown>} approvers by approval
 * @returns {[string, string]}
 */
export function verdictOf(event, approvers) {
  if (event.kind === "tool.refused") return ["bad", `Refused: ${event.why}`];
  if (!event.approval) return ["", ""];
  return ["good", `Approved by ${approvers.get(event.approval) ?? "an answer that was remembered"}`];
}

/**
 * A failed or refused call of the model, or a refused tool call that is in no turn.
 * @param {TimelineEvent} event
 */
export function mishap({ kind, tool, why = "no details are kept" }) {
  if (kind === "tool.refused") return h("p.mishap.bad", `A call of ${tool ?? "a tool"} was refused: ${why}`);
  return h("p.mishap.bad", `A call of the model ${kind === "llm.failed" ? "failed" : "was refused"}: ${why}`);
}

/** @param {string} text as the timeline keeps it, with its controls spelled out */
const printed = (text) => coloured(text.replace(/\\x1b(?=\[[\d;]*m|\[0?K)/g, "\x1b"));

/** @param {TimelineEvent} event */
function consoleLine({ kind, command, code, text, exit_code, reason, output, bytes }) {
  if (kind === "output.omitted") return h("p.mishap.waiting", `Some output was not recorded (${bytes} bytes).`);
  if (typeof text === "string") return printed(text);
  if (command || code) return h("pre.command", command ? commandLine(command) : `${code}`);
  if (exit_code === undefined) return h("p.quiet", "Something here has been deleted.");
  const how = `Ended with code ${exit_code}${reason && reason !== "exited" ? ` (${reason})` : ""}.`;
  return h("div", typeof output === "string" && printed(output), h(exit_code === 0 ? "p.quiet" : "p.mishap.bad", how));
}

/**
 * A sandbox's commands with what they printed, live.
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function commandsAndOutput(sandbox, signal) {
  const kinds = "jail.started,jail.exec,jail.ended,code.run,command.ended,output";
  const lines = h("div.console");
  const show = keyed(lines, (/** @type {TimelineEvent} */ event) => `${event.id}`, consoleLine, signal);
  /** @type {EventPage} */
  const known = { events: [], newest: 0, before: null };
  const earlier = button("button.rest", "Show earlier output", async () => {
    const { events, before } = await eventsOf(sandbox, kinds, { before: known.before ?? 0 }, 100);
    Object.assign(known, { events: [...events, ...known.events], before });
    update();
  });
  function update() {
    earlier.hidden = !known.before;
    show(known.events);
  }
  update();
  poll(signal, 1000, async () => {
    const isFirst = known.newest === 0;
    const { events, newest, before } = await eventsOf(sandbox, kinds, { after: known.newest }, isFirst ? 100 : Infinity);
    Object.assign(known, { events: known.events.concat(events), newest }, isFirst && { before });
    update();
  });
  return h("div.card.exchange", earlier, lines);
}
