// The button with which a refused host is allowed, and what takes its place once the host is.

import { call, get, poll } from "./api.js";
import { button, tell } from "./buttons.js";
import { fill, h, set } from "./dom.js";

/** @param {Element} element */
const ruleOf = (element) => element.getAttribute("data-rule") ?? "";

/** @param {Element} element */
function showAllowed(element) {
  fill(element, h("span.quiet", "Allowed now: ", h("code", ruleOf(element))));
}

/**
 * @param {ParentNode} within
 */
const openOffers = (within) => [...within.querySelectorAll(".offer")].filter((one) => one.querySelector("button"));

/**
 * @param {ParentNode} within
 * @param {string} rule
 */
function settle(within, rule) {
  for (const element of openOffers(within)) if (ruleOf(element) === rule) showAllowed(element);
}

/**
 * @param {Sandbox} sandbox
 * @param {number} id of the refusal
 * @param {string} rule
 * @param {boolean} isAllowed
 */
export function offer(sandbox, id, rule, isAllowed) {
  const allow = async () => {
    const { notices } = await call("POST", `sandboxes/${sandbox.id}/allow`, { rules: [rule] });
    settle(document, rule);
    if (notices.length > 0) tell(notices.join("; "));
  };
  const element = h(
    "div.offer",
    button("button.guarded", "Allow host", allow),
    h("span.quiet", "adds the rule ", h("code", rule), " to this sandbox"),
  );
  set(element, { "data-rule": rule, "data-event": id });
  if (isAllowed) showAllowed(element);
  return element;
}

/**
 * Keeps the offers in `list` true when a host is allowed elsewhere, as by the CLI.
 * @param {Sandbox} sandbox
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 */
export function followOffers(sandbox, list, signal) {
  /** @type {(query: Record<string, string | number>) => Promise<EventPage>} */
  const read = (query) => get(`sandboxes/${sandbox.id}/timeline`, query);
  let seen = 0;
  async function check() {
    const refusals = new Map(openOffers(list).map((one) => [ruleOf(one), Number(one.getAttribute("data-event"))]));
    if (refusals.size === 0) return;
    const changes = await read({ kinds: "profile.", after: seen });
    const mayHaveChanged = changes.events.length > 0 || (seen > 0 && changes.before !== null);
    for (const [rule, id] of mayHaveChanged ? refusals : []) {
      const { events } = await read({ after: id - 1, before: id + 1 });
      if (events[0]?.allowed_now) settle(list, rule);
    }
    seen = changes.newest;
  }
  poll(signal, 1500, check);
}
