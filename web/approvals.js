import { call, get, poll } from "./api.js";
import { button, tell } from "./buttons.js";
import { disclosure, fields, fill, h, input, keyed, link, set } from "./dom.js";
import { countdown, faithfulObject, moment } from "./format.js";
import { refresh, state, watch } from "./state.js";

/** @type {Record<string, string>} */
const wishes = { tool: "call a tool", host: "reach a host", request: "send a request" };

/**
 * All of the details, and none shortened: what is out of sight would be approved unread.
 * @param {Approval} approval
 */
function detailsOf({ kind, details }) {
  const { arguments: raw, ...rest } = details;
  if (kind !== "tool" || typeof raw !== "string") return [fields(details)];
  const parsed = details.free_text ? null : faithfulObject(raw);
  const { tool, ...facts } = rest;
  const line = Object.entries(facts).filter(([, value]) => value !== false).map(([name, value]) => `${name}: ${value}`);
  return [
    fields({ tool }),
    h("div.arguments", parsed ? fields(parsed) : h("pre", raw)),
    h(
      "div.facts",
      h("span", line.join(" · ")),
      parsed && disclosure("As sent", () => [h("pre", raw)]),
    ),
  ];
}

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 */
function card(approval, signal) {
  const left = h("span.countdown");
  watch(signal, () => {
    const waiting = state.approvals.find((one) => one.id === approval.id)?.waiting ?? 0;
    fill(left, waiting > 1 && `${waiting} waiting · `, `denied in ${countdown(approval.expires_at)}`);
  });
  const reason = set(input("text", "Reason (optional)"), { maxlength: 400 });

  /**
   * @param {"approve" | "deny"} verb
   * @param {object} body
   */
  const answer = (verb, body) => async () => {
    await call("POST", `approvals/${approval.id}/${verb}`, body);
    tell(`${verb === "approve" ? "Allowed" : "Denied"}: ${approval.summary}`);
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
    ...detailsOf(approval),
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
  watch(signal, () => show(state.approvals.filter((one) => !sandbox || one.sandbox === sandbox)));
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
        h("code", answer.summary),
        h("p.quiet", `${where} · ${answer.by} · ${moment(answer.time)}`),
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
  const waiting = set(inbox(signal), { "data-empty": "Nothing is waiting for you." });
  return h("div.view", h("h1", "Approvals"), waiting, h("h2", "Remembered"), remembered(signal));
}
