import { call, get, poll } from "./api.js";
import { askedFor, gistOf } from "./asked.js";
import { button, tell } from "./buttons.js";
import { fill, h, input, keyed, link, set } from "./dom.js";
import { countdown, moment } from "./format.js";
import { refresh, state, watch } from "./state.js";

/** @type {Record<string, string>} */
const wishes = { tool: "call a tool", host: "reach a host", request: "send a request" };

/**
 * Why a yes would not let it run at once, or nothing.
 * @param {Approval} approval
 * @param {number} waiting
 */
function warningFor(approval, waiting) {
  if (waiting === 0) return "Its client has gone. If you allow it, it runs only if the client tries again.";
  const frozen = state.sandboxes.some((one) => one.name === approval.sandbox && one.frozen);
  return frozen ? "The sandbox is frozen. If you allow it, it runs after the thaw." : "";
}

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 */
function card(approval, signal) {
  const left = h("span.countdown");
  const caution = h("p.caution");
  watch(signal, () => {
    const waiting = state.approvals.find((one) => one.id === approval.id)?.waiting ?? 1;
    const time = state.connected ? `denied in ${countdown(approval.expires_at)}` : "may have closed";
    fill(left, waiting > 1 && `${waiting} waiting · `, time);
    const warning = warningFor(approval, waiting);
    if (caution.textContent !== warning) fill(caution, warning);
  });
  const reason = set(input("text", "Reason (optional)"), { maxlength: 400 });

  /**
   * @param {"approve" | "deny"} verb
   * @param {object} body
   */
  const answer = (verb, body) => async () => {
    /** @type {{note?: string}} */
    const { note } = await call("POST", `approvals/${approval.id}/${verb}`, body);
    tell(note ? `Allowed, but ${note}.` : `${verb === "approve" ? "Allowed" : "Denied"}: ${gistOf(approval)}`);
    await refresh();
  };
  const grants = [
    button("button.guarded.primary", "Allow once", answer("approve", { scope: "once" })),
    button("button.guarded", "For this sandbox", answer("approve", { scope: "sandbox" })),
    button("button.guarded", "Always", answer("approve", { scope: "always" })),
  ];
  const deny = () => answer("deny", { reason: reason.value })();
  const element = h(
    "article.card.approval",
    h(
      "header",
      h(
        "h3",
        link(["sandboxes", approval.sandbox], "a", approval.sandbox),
        ` wants to ${wishes[approval.kind] ?? "go on"}`,
      ),
      left,
    ),
    approval.rule && h("p.rule", "Asked by the rule ", h("code", approval.rule)),
    ...askedFor(approval),
    caution,
    h(
      "footer",
      approval.may_approve
        ? h("div.buttons", ...grants)
        : h("p.quiet", `You may not approve for ${approval.owner}.`),
      h("div.buttons.denial", reason, button("button.guarded.danger", "Deny", deny)),
    ),
  );
  return set(element, { "data-approval": approval.id });
}

/**
 * @param {AbortSignal} signal
 * @param {string} [sandbox] only this one's
 */
export function inbox(signal, sandbox) {
  const list = h("div.stack");
  const show = keyed(list, (one) => one.id, card, signal);
  watch(signal, () => {
    show(state.approvals.filter((one) => !sandbox || one.sandbox === sandbox));
    // An answer would be held up on its way, and count at a time that nobody chose.
    list.toggleAttribute("inert", !state.connected);
  });
  return list;
}

/** @param {AbortSignal} signal */
function remembered(signal) {
  const list = set(h("div.card.rows"), { "data-empty": "No answer is remembered." });
  const load = async () => show((await get("answers")).answers);
  /** @param {Answer} answer */
  function row(answer) {
    const forget = async () => {
      await call("DELETE", `answers/${answer.id}`);
      await load();
    };
    const where = answer.sandbox ? `in ${answer.sandbox}` : "always";
    return h(
      "div.row",
      answer.allowed ? h("span.badge.running", "allowed") : h("span.badge.bad", "denied"),
      h(
        "div.grow",
        h("code.covers", answer.covers ?? answer.summary),
        h("p.quiet", `${where} · ${answer.by} · ${moment(answer.time)} · fingerprint ${answer.fingerprint}`),
      ),
      button("button.guarded", "Forget", forget),
    );
  }
  const show = keyed(list, (one) => one.id, row, signal);
  poll(signal, 2000, load);
  return list;
}

/** @param {AbortSignal} signal */
export function approvalsView(signal) {
  const waiting = inbox(signal);
  watch(signal, () => {
    waiting.dataset.empty = state.connected ? "Nothing is waiting for you." : "Not connected: something may be waiting.";
  });
  return h("div.view", h("h1", "Approvals"), waiting, h("h2", "Remembered"), remembered(signal));
}
