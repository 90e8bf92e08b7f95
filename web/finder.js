// All sandboxes in one list, to be found by name, project and state.

import { get, poll } from "./api.js";
import { button, chipsFor } from "./buttons.js";
import { fill, h, input, keyed, link, set } from "./dom.js";
import { counted, dollars, moment } from "./format.js";
import { state, statusOf, watch } from "./state.js";

const pageSize = 100;

/** @type {Record<string, string>} */
const endings = {
  stopped: "was stopped",
  idle: "fell asleep",
  abandoned: "its client was killed",
  guard: "ended by the guard",
  failed: "its jail failed",
  lost: "its end was lost",
};

/** @typedef {{sandbox: Sandbox, prompt: string, ending: string, failed: boolean, cost: string}} Listed */

/** @type {Record<string, (one: Listed) => boolean>} */
const states = {
  Running: ({ sandbox }) => sandbox.state === "running",
  Waiting: ({ sandbox }) => statusOf(sandbox) === "waiting",
  Frozen: ({ sandbox }) => statusOf(sandbox) === "frozen",
  Stopped: ({ sandbox }) => sandbox.state === "stopped",
  Failed: ({ failed }) => failed,
};

/**
 * @param {Sandbox} sandbox
 * @param {string} [reason] as in jail.ended
 */
function endOf({ state: phase, exit_code }, reason = "exited") {
  if (phase !== "stopped") return { ending: "", failed: false };
  if (reason === "exited") return { ending: `exit code ${exit_code}`, failed: exit_code !== 0 };
  return { ending: endings[reason] ?? `ended: ${reason}`, failed: !["stopped", "idle"].includes(reason) };
}

/** @param {UsageRow | undefined} usage */
function costOf(usage) {
  if (!usage?.unpriced) return dollars(usage?.cost_usd ?? 0);
  const known = usage.cost_usd - usage.unpriced.counted_usd;
  return known > 1e-9 ? `${dollars(known)} + no price` : "no price";
}

/**
 * What the shell's list leaves out, in two requests however many sandboxes there are.
 * @returns {Promise<(sandbox: Sandbox) => Listed>}
 */
async function loadDetails() {
  const all = Number(state.sandboxes.some((one) => one.caller));
  /** @type {[{sandboxes: Sandbox[]}, {usage: UsageRow[]}]} */
  const [{ sandboxes }, { usage }] = await Promise.all([
    get("sandboxes", { activity: 1 }),
    get("usage", { by: "sandbox", all }),
  ]);
  const activities = new Map(sandboxes.map((one) => [one.name, one]));
  const costs = new Map(usage.map((row) => [row.name, row]));
  return (sandbox) => {
    const { prompt, end_reason } = activities.get(sandbox.name) ?? {};
    return { sandbox, prompt: prompt ?? "", cost: costOf(costs.get(sandbox.name)), ...endOf(sandbox, end_reason) };
  };
}

/** @param {Listed} one */
function cellsOf({ sandbox, prompt, ending, failed, cost }) {
  const status = statusOf(sandbox);
  /** @type {(name: string, text: string) => HTMLElement} */
  const clipped = (name, text) => set(h(`${name}.clipped`, text), { title: text });
  return [
    h("div.named", clipped("b", sandbox.name), h(`span.badge.${status}`, status)),
    h(failed ? "span.ending.failed" : "span.ending", ending),
    h("span.cost", cost),
    clipped("span.about.quiet", [sandbox.project, prompt].filter(Boolean).join(" · ")),
    h("span.when.quiet", `${counted(sandbox.turns, "turn")} · ${moment(sandbox.started_at ?? sandbox.created_at)}`),
  ];
}

/**
 * Keeps a row for each sandbox, and redraws one only when it has changed.
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 * @returns {(listed: Listed[]) => void}
 */
function rowsIn(list, signal) {
  /** @type {WeakMap<Element, string>} */
  const drawn = new WeakMap();
  /** @param {Listed} one */
  const row = ({ sandbox }) => link(["sandboxes", sandbox.name], "a.row.listed");
  const show = keyed(list, (/** @type {Listed} */ one) => one.sandbox.id, row, signal);
  return (listed) => {
    show(listed);
    [...list.children].forEach((element, index) => {
      const facts = JSON.stringify(listed[index]) + statusOf(listed[index].sandbox);
      if (drawn.get(element) !== facts) fill(element, ...cellsOf(listed[index]));
      drawn.set(element, facts);
    });
  };
}

/** @param {AbortSignal} signal */
export function finder(signal) {
  const text = input("search", "Name, project or prompt");
  const list = set(h("div"), { "data-empty": "No sandbox matches." });
  const show = rowsIn(list, signal);
  const tally = h("span.quiet");
  let room = pageSize;
  /** @type {(sandbox: Sandbox) => Listed} */
  let describe = (sandbox) => ({ sandbox, prompt: "", cost: "", ...endOf(sandbox) });

  const more = button("button", "Show more", () => {
    room += pageSize;
    update();
  });
  const { element: chips, chosen } = chipsFor(Object.keys(states), update);

  function update() {
    const words = text.value.toLowerCase().split(/\s+/);
    const tests = chosen().map((name) => states[name]);
    const found = state.sandboxes.map(describe).filter((one) => {
      const { sandbox, prompt, ending } = one;
      const said = [sandbox.name, sandbox.project, prompt, statusOf(sandbox), ending].join(" ").toLowerCase();
      return words.every((word) => said.includes(word)) && (tests.length === 0 || tests.some((test) => test(one)));
    });
    show(found.slice(0, room));
    more.hidden = found.length <= room;
    const line = `${Math.min(found.length, room)} shown, ${found.length} found, ${state.sandboxes.length} in all`;
    if (tally.textContent !== line) fill(tally, line);
  }

  let loadedFor = "";
  poll(signal, 3000, async () => {
    const present = state.sandboxes.map((one) => [one.id, one.state, one.started_at, one.turns]).join();
    if (present === loadedFor) return;
    describe = await loadDetails();
    loadedFor = present;
    update();
  });
  text.addEventListener("input", update);
  watch(signal, update);
  const section = h("section.card.finder", h("div.filters", chips, text), list, h("div.row.tally", tally, more));
  return set(section, { "aria-label": "All sandboxes" });
}
