// One row of the timeline for each event.

import { changesAt } from "./changes.js";
import { disclosure, fields, h, link, set, svg } from "./dom.js";
import { abridged, amount, commandLine, moment, turnCost } from "./format.js";
import { offer } from "./offers.js";
import { excerpt, toolArguments, transcript } from "./transcript.js";

const longLine = 300;

/** The filters, each with the beginnings of its kinds and the outline of its icon. */
export const groups = [
  { name: "Conversation", kinds: ["llm."], icon: "M3 3.5h10v7H8l-3 2.5v-2.5H3z" },
  { name: "Tools", kinds: ["tool.", "mcp."], icon: "M3.5 4.5 7 8l-3.5 3.5M8.5 12h4" },
  {
    name: "Network",
    kinds: ["net.", "dns.", "credential.", "git.", "ssh."],
    icon: "M3 5.5h10L10.5 3M13 10.5H3L5.5 13",
  },
  { name: "Approvals", kinds: ["approval."], icon: "M8 2.5 13 4v4q0 4-5 5.5Q3 12 3 8V4z" },
  { name: "Output", kinds: ["output"], icon: "M3 4.5h10M3 8h10M3 11.5h6" },
  { name: "Files", kinds: ["checkpoint.", "sync."], icon: "M4 2.5h5l3 3v8H4z" },
  {
    name: "Sandbox",
    kinds: "jail. sandbox. limit. guard. port. profile. budget. history. replay. operator.".split(" "),
    icon: "M3.5 3.5h9v9h-9z",
  },
];

/** @typedef {{title: Child, subject?: string, note?: string, body?: Child}} Look */
/** @typedef {(name: string) => string} Member an event's member as text; empty if it has none */

/** @param {unknown[]} pieces */
const dotted = (...pieces) => pieces.filter(Boolean).join(" · ");

/** @param {Member} m */
function place(m) {
  const port = ["", "0", "80", "443"].includes(m("port")) ? "" : `:${m("port")}`;
  return `${m("method")} ${m("host")}${port}${m("path")}`.trim();
}

/**
 * @param {string} title
 * @returns {(m: Member) => Look}
 */
const answered = (title) => (m) => ({
  title,
  subject: m("summary"),
  note: dotted(`by ${m("by")}`, m("scope"), m("via"), m("reason")),
});

/**
 * The start of a text, where the event holds no more, and the way to the rest.
 * @param {string} start
 * @param {string} whole what it is the start of
 * @param {string} turn empty for a call that no model made
 * @param {Sandbox} sandbox
 */
function startOnly(start, whole, turn, sandbox) {
  const rest = turn && !sandbox.caller && link(["sandboxes", sandbox.name, turn], "a", `Turn ${turn} has the rest.`);
  return h("div", h("pre", start), h("p.quiet.cut", `This event keeps only the start of ${whole}. `, rest));
}

/**
 * @param {Member} m
 * @param {Sandbox} sandbox
 */
function keptArguments(m, sandbox) {
  const text = m("arguments");
  return text.endsWith("...") ? startOnly(text, "the arguments", m("turn"), sandbox) : toolArguments(text);
}

/**
 * @param {Member} m
 * @param {Sandbox} sandbox
 */
function keptResult(m, sandbox) {
  const text = m("text");
  // An escape stands for one byte of the result.
  const kept = new Blob([text.replace(/\\x[\da-f]{2}/g, "?")]).size;
  if (new Blob([text]).size === Number(m("bytes")) || kept >= Number(m("bytes"))) return excerpt("pre", text);
  return startOnly(`${text}…`, `${m("bytes")} bytes`, m("turn"), sandbox);
}

/** @type {Record<string, (m: Member, event: TimelineEvent, sandbox: Sandbox) => Look>} */
const looks = {
  "llm.turn": (m, { exchange }, sandbox) => ({
    title: link(["sandboxes", sandbox.name, m("turn")], "a", `Turn ${m("turn")}`),
    note: dotted(
      m("model"),
      `${amount(Number(m("input_tokens")))} in, ${amount(Number(m("output_tokens")))} out`,
      exchange?.cost_usd && turnCost(exchange),
      exchange ? exchange.cut && "shortened here; the link has all of it" : "its messages were deleted",
    ),
    body: exchange && transcript(exchange),
  }),
  "llm.refused": (m) => ({ title: "Model call refused", subject: m("model"), note: m("why") }),
  "llm.waiting": (m) => ({ title: "Model call waits", subject: m("model"), note: m("reason") }),
  "llm.failed": (m) => ({ title: "Model call failed", subject: m("model"), note: m("why") }),
  "tool.call": (m, _, sandbox) => ({
    title: "Tool call",
    subject: m("tool"),
    note: dotted(m("server"), m("approval") && "approved"),
    body: keptArguments(m, sandbox),
  }),
  "tool.refused": (m, _, sandbox) => ({
    title: "Tool refused",
    subject: m("tool"),
    note: m("why"),
    body: keptArguments(m, sandbox),
  }),
  "tool.result": (m, _, sandbox) => ({ title: "Result", subject: m("tool"), body: keptResult(m, sandbox) }),
  output: (m) => ({
    title: "Output",
    note: m("stream"),
    body: excerpt("pre", m("text").replaceAll("\r\n", "\n")),
  }),
  "output.omitted": (m) => ({
    title: "Output left out",
    note: `${m("bytes")} bytes, past the limit of ${m("max_output")}`,
  }),
  "net.request": (m) => ({ title: "Request", subject: place(m) }),
  "net.tunnel": (m) => ({ title: "Connection", subject: place(m) }),
  "net.refused": (m) => ({ title: "Refused", subject: place(m), note: m("why") }),
  "net.failed": (m) => ({ title: "Unreachable", subject: place(m), note: m("why") }),
  "dns.name": (m) => ({ title: "Looked up", subject: m("name") }),
  "credential.used": (m) => ({ title: "Credential", subject: m("credentials"), note: place(m) }),
  "approval.requested": (m) => ({ title: "Asked", subject: m("summary") }),
  "approval.granted": answered("Approved"),
  "approval.denied": answered("Denied"),
  "approval.expired": (m) => ({ title: "Approval expired", note: m("why") }),
  "approval.withdrawn": (m) => ({ title: "Approval withdrawn", note: m("why") }),
  "sandbox.created": (m) => ({ title: "Created", subject: m("name") }),
  "jail.started": (_, event) => ({ title: "Started", subject: commandLine(event.command) }),
  "jail.exec": (_, event) => ({ title: "Ran", subject: commandLine(event.command) }),
  "code.run": (m) => ({ title: "Ran a cell", subject: m("code") }),
  "command.ended": (m) => ({
    title: "Command ended",
    note: dotted(m("reason"), `code ${m("exit_code")}`),
  }),
  "jail.ended": (m) => ({ title: "Ended", note: dotted(m("reason"), `code ${m("exit_code")}`) }),
  "jail.frozen": (m) => ({ title: "Frozen", note: m("why") }),
  "jail.thawed": (m) => ({ title: "Thawed", note: `by ${m("by")}` }),
  "profile.changed": (m) => ({ title: "Profile changed", subject: m("allow") }),
  "checkpoint.taken": (m, _, sandbox) => ({
    title: m("changed") === "true" ? "Files changed" : "Checkpoint",
    subject: `c${m("checkpoint")}`,
    note: dotted(
      m("at") === "turn" ? `before turn ${m("turn")}` : m("at"),
      m("exact") === "false" && "inexact",
    ),
    body: m("changed") === "true" && changesAt(sandbox, Number(m("checkpoint"))),
  }),
  "limit.hit": (m) => ({ title: "Limit reached", subject: m("limit"), note: m("value") }),
};

/** @param {string} kind */
function toneOf(kind) {
  if (/\.(refused|denied|failed|expired|hit|withheld)$/.test(kind)) return "bad";
  if (kind === "approval.requested" || kind === "jail.frozen") return "waiting";
  return kind === "approval.granted" ? "good" : kind === "llm.turn" ? "talk" : "plain";
}

/**
 * A part of a row's first line, of bounded length.
 * @param {string} name as for h()
 * @param {string | undefined} text
 */
function brief(name, text) {
  if (!text) return [];
  if (text.length <= longLine) return [h(name, text)];
  return [h(name, abridged(text, longLine)), h("span.quiet", "(shortened here; the time opens all of it)")];
}

/**
 * @param {TimelineEvent} event
 * @param {Sandbox} sandbox
 */
export function eventRow(event, sandbox) {
  const { id, time, kind, exchange, allow_rule, allowed_now, ...members } = event;
  /** @type {Member} */
  const m = (name) => {
    const value = members[name] ?? "";
    return [value].flat().map((one) => (typeof one === "object" ? JSON.stringify(one) : one)).join(", ");
  };
  const names = Object.keys(members);
  /** @type {Look} */
  let look = { title: kind, note: names.map((name) => `${name}: ${m(name)}`).join(" · ") };
  if (names.length === 0 && !exchange) look.note = "no details are kept";
  else if (Object.hasOwn(looks, kind)) look = looks[kind](m, event, sandbox);

  const group = groups.find(({ kinds }) => kinds.some((start) => kind.startsWith(start)));
  const outline = svg("path", { d: group?.icon ?? "M8 7.5v1" });
  const row = h(
    `li.event.${toneOf(kind)}`,
    svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, outline),
    h(
      "div.what",
      h("div.line", h("b", look.title), ...brief("code", look.subject), ...brief("span.quiet", look.note)),
      look.body,
      allow_rule && offer(sandbox, id, allow_rule, allowed_now === true),
    ),
    set(disclosure(moment(time), () => [fields({ id, time, kind, ...members })]), { class: "record" }),
  );
  return set(row, { "data-id": id, "data-kind": kind });
}
