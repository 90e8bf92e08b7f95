import { call } from "./api.js";
import { inbox } from "./approvals.js";
import { button, tell } from "./buttons.js";
import { changesView } from "./changes.js";
import { conversationView } from "./conversation.js";
import { fill, h, keyed, link, set } from "./dom.js";
import { finder } from "./finder.js";
import { commandLine, counted, moment } from "./format.js";
import { dailyMeters, sandboxMeters } from "./meters.js";
import { refresh, state, statusOf, watch } from "./state.js";
import { timeline } from "./timeline.js";

// Each of these asks for its own meters.
const runningCards = 4;

/** @param {Sandbox} sandbox */
const runOf = (sandbox) => `${sandbox.id} ${sandbox.state} ${sandbox.started_at}`;

/** @param {Sandbox} sandbox */
function controls(sandbox) {
  /** @param {string} verb */
  const act = (verb) => async () => {
    await call("POST", `sandboxes/${sandbox.id}/${verb}`);
    await refresh();
  };
  const stop = () => confirm(`Stop ${sandbox.name}, and end its processes?`) && act("stop")();
  return h(
    "div.buttons",
    sandbox.frozen
      ? button("button.primary.guarded", "Thaw", act("thaw"))
      : button("button", "Freeze", act("freeze")),
    button("button.danger", "Stop", stop),
  );
}

/**
 * What an operator can also do to another caller's sandbox, running or not.
 * @param {Sandbox} sandbox
 */
function operatorControls(sandbox) {
  const revoke = async () => {
    const name = prompt(`Which credential of ${sandbox.name} is to be revoked?`)?.trim();
    if (!name) return;
    await call("POST", `sandboxes/${sandbox.id}/revoke`, { credentials: [name] });
    tell(`${name} is revoked.`);
  };
  const remove = async () => {
    if (!confirm(`Delete ${sandbox.name} for good, with its files and its history?`)) return;
    await call("DELETE", `sandboxes/${sandbox.id}?force=1`);
    await refresh();
  };
  return h("div.buttons", button("button", "Revoke", revoke), button("button.danger", "Remove", remove));
}

/**
 * A sandbox's name, state and controls, kept up to date.
 * @param {Sandbox} first
 * @param {HTMLElement} title
 * @param {AbortSignal} signal
 */
function heading(first, title, signal) {
  const badge = h("span");
  const facts = h("p.quiet.clipped");
  const buttons = h("div");
  const showButtons = keyed(buttons, (one) => `${one.frozen}`, controls, signal);
  let shown = "";
  watch(signal, () => {
    const sandbox = state.sandboxes.find((one) => one.id === first.id) ?? first;
    const status = statusOf(sandbox);
    const words = [
      sandbox.frozen,
      sandbox.state === "stopped" && sandbox.exit_code !== null && `exit code ${sandbox.exit_code}`,
      sandbox.started_at && `started ${moment(sandbox.started_at)}`,
      counted(sandbox.turns, "turn"),
      commandLine(sandbox.command),
    ];
    const line = words.filter(Boolean).join(" · ");
    if (shown === status + line) return;
    shown = status + line;
    fill(set(badge, { class: `badge ${status}` }), status);
    fill(set(facts, { title: line }), line);
    showButtons(sandbox.state === "running" ? [sandbox] : []);
  });
  const more = first.caller !== undefined && operatorControls(first);
  return h("header.heading", h("div.grow", h("div.named", title, badge), facts), buttons, more);
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
function summary(sandbox, signal) {
  const title = h("h3", link(["sandboxes", sandbox.name], "a", sandbox.name));
  const meters = !sandbox.caller && sandboxMeters(sandbox, signal);
  return h("article.card.summary", heading(sandbox, title, signal), meters);
}

/** @param {AbortSignal} signal */
export function overview(signal) {
  const running = set(h("div.stack"), { "data-empty": "Nothing is running. Start an agent with paddock run." });
  const title = h("h2");
  const showRunning = keyed(running, runOf, summary, signal);
  watch(signal, () => {
    const all = state.sandboxes.filter((one) => one.state === "running");
    showRunning(all.slice(0, runningCards));
    const words = all.length > runningCards ? `Running: the newest ${runningCards} of ${all.length}` : "Running";
    if (title.textContent !== words) fill(title, words);
  });
  return h(
    "div.view",
    h("h1", "Overview"),
    inbox(signal),
    dailyMeters(signal),
    title,
    running,
    h("h2", "All sandboxes"),
    h("div.finding", finder(signal)),
  );
}

/**
 * The tabs of a sandbox's page, and the view of the chosen one.
 * @param {Sandbox} sandbox
 * @param {string[]} path what follows the name in the address: a tab, or a turn and words to mark
 * @param {AbortSignal} signal
 */
function tabs(sandbox, [part, words], signal) {
  const turn = Number(part) || undefined;
  const conversation = { label: "Conversation", path: [], view: () => conversationView(sandbox, signal, { turn, words }) };
  const others = [
    { label: "Changes", path: ["changes"], view: () => changesView(sandbox, signal) },
    { label: "Timeline", path: ["timeline"], view: () => timeline(sandbox, signal) },
  ];
  const chosen = others.find(({ path }) => path[0] === part) ?? conversation;
  const links = [conversation, ...others].map((tab) => {
    const element = link(["sandboxes", sandbox.name, ...tab.path], "a", tab.label);
    return tab === chosen ? set(element, { "aria-current": "page" }) : element;
  });
  return [h("div.tabs", ...links), chosen.view()];
}

/**
 * @param {string} name
 * @param {string[]} path as for tabs()
 * @param {AbortSignal} signal
 */
export function sandboxView(name, path, signal) {
  const find = () => state.sandboxes.filter((one) => one.name === name);
  /** @type {(sandbox: Sandbox, life: AbortSignal) => HTMLElement} */
  const page = (sandbox, life) => {
    const meters = h("div.card");
    const showMeters = keyed(meters, runOf, sandboxMeters, life);
    meters.hidden = sandbox.caller !== undefined;
    if (!meters.hidden) watch(life, () => showMeters(find()));
    const top = heading(sandbox, h("h1", name), life);
    return h("div.view", top, meters, inbox(life, name), ...tabs(sandbox, path, life));
  };
  const holder = set(h("div"), { "data-empty": "You have no sandbox of this name." });
  const show = keyed(holder, (one) => one.id, page, signal);
  watch(signal, () => show(find()));
  return holder;
}
