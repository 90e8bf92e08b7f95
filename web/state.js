// What the shell and several views show.

import { get } from "./api.js";

export const state = {
  /** @type {Sandbox[]} running ones first, then the newest */
  sandboxes: [],
  /** @type {Approval[]} oldest first */
  approvals: [],
  problem: "",
};

const changes = new EventTarget();
let lastRound = 0;

/** @param {Sandbox} sandbox */
const rank = (sandbox) =>
  `${Number(sandbox.state === "running")}${sandbox.started_at ?? sandbox.created_at}`;

/**
 * The API knows another caller's sandbox as CALLER/ID, and a person as CALLER/NAME.
 * @param {Sandbox} one
 */
function qualified(one) {
  if (!one.caller) return one;
  return { ...one, id: encodeURIComponent(`${one.caller}/${one.id}`), name: `${one.caller}/${one.name}` };
}

export async function refresh() {
  const round = ++lastRound;
  try {
    /** @type {[{sandboxes: Sandbox[]}, {approvals: Approval[]}]} */
    const [listing, { approvals }] = await Promise.all([get("sandboxes", { all: 1 }), get("approvals")]);
    if (round !== lastRound) return;
    const sandboxes = listing.sandboxes.map(qualified);
    sandboxes.sort((a, b) => rank(b).localeCompare(rank(a)));
    Object.assign(state, { sandboxes, approvals, problem: "" });
  } catch (error) {
    const answered = error instanceof Error && !(error instanceof TypeError);
    state.problem = answered ? error.message : "Not connected. Is paddock ui still running?";
  }
  changes.dispatchEvent(new Event("change"));
}

/**
 * Calls `show` now, and after each refresh.
 * @param {AbortSignal} signal
 * @param {() => void} show
 */
export function watch(signal, show) {
  changes.addEventListener("change", show, { signal });
  show();
}

/** @param {Sandbox} sandbox */
export function statusOf(sandbox) {
  if (sandbox.frozen) return "frozen";
  return state.approvals.some((one) => one.sandbox === sandbox.name) ? "waiting" : sandbox.state;
}
