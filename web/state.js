// What the shell and several views show.

import { causeOf, get, session, whyStale } from "./api.js";
import { isResting } from "./lives.js";

export const state = {
  /** @type {Sandbox[]} running ones first, then the newest */
  sandboxes: [],
  /** @type {Approval[]} oldest first */
  approvals: [],
  /** Whether those lists are current. */
  connected: true,
  /** Why the page, or a part of it, is not. */
  problem: "",
};

const changes = new EventTarget();
const patienceMs = 3000;
const silence = "Is paddock ui still running?";
let lastRound = 0;
let lastAnswered = 0;
let whyCutOff = "";

function announce() {
  const stale = whyStale();
  state.connected = !whyCutOff;
  state.problem = stale ? `This view is stale, since it cannot be refreshed: ${stale}` : "";
  if (whyCutOff) state.problem = `Not connected, so this page is stale. ${whyCutOff}`;
  document.body.classList.toggle("disconnected", !state.connected);
  changes.dispatchEvent(new Event("change"));
}
session.addEventListener("stale", announce);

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
  /** @param {string} why */
  function cutOff(why) {
    if (round < lastAnswered) return;
    whyCutOff = why;
    announce();
  }
  // A suspended server takes the connection and says nothing. The round goes on, as it may be slow.
  const late = setTimeout(cutOff, patienceMs, silence);
  try {
    /** @type {[{sandboxes: Sandbox[]}, {approvals: Approval[]}]} */
    const [listing, { approvals }] = await Promise.all([get("sandboxes", { all: 1 }), get("approvals")]);
    if (round < lastAnswered) return;
    lastAnswered = round;
    const sandboxes = listing.sandboxes.map(qualified);
    sandboxes.sort((a, b) => rank(b).localeCompare(rank(a)));
    Object.assign(state, { sandboxes, approvals });
    whyCutOff = "";
  } catch (error) {
    cutOff(error instanceof TypeError ? silence : causeOf(error));
    return;
  } finally {
    clearTimeout(late);
  }
  announce();
}

/**
 * Calls `show` now, and after each refresh.
 * @param {AbortSignal} signal
 * @param {() => void} show
 */
export function watch(signal, show) {
  changes.addEventListener("change", () => isResting(signal) || show(), { signal });
  show();
}

/** @param {Sandbox} sandbox */
export function statusOf(sandbox) {
  if (sandbox.frozen) return "frozen";
  return state.approvals.some((one) => one.sandbox === sandbox.name) ? "waiting" : sandbox.state;
}
