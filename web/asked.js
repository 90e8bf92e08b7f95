// What an approval is for. None of it is shortened: what is out of sight would be approved unread.

import { plainValue, toolCall } from "./calls.js";
import { disclosure, h } from "./dom.js";
import { abridged, faithfulObject } from "./format.js";

/** @type {Record<string, string>} */
const callers = { model: "The model calls it", mcp: "An MCP client calls it", api: "A client of the API calls it" };

/** @param {[string, Child][]} rows one without content is left out */
function labelled(rows) {
  const list = h("dl.fields");
  for (const [name, content] of rows) if (content) list.append(h("dt", name), h("dd", content));
  return list;
}

/**
 * The readable form leaves out quotes and brackets, which this has.
 * @param {string} raw
 */
const asSent = (raw) => disclosure("As sent", () => [h("pre", raw)]);

/**
 * @param {string} raw
 * @param {boolean} isWhole
 */
function payload(raw, isWhole) {
  const parsed = isWhole && faithfulObject(raw);
  return parsed ? h("div", h("div.arguments", plainValue(parsed)), h("div.facts", asSent(raw))) : h("pre", raw);
}

/** @param {unknown} list */
const lines = (list) => Array.isArray(list) && list.join("\n");

/** @param {Approval["details"]} details */
function tool({ tool: name, server, source, turn, free_text, arguments: raw }) {
  const title = server ? `${name} of ${server}` : `${name}`;
  const caller = callers[`${source}`] ?? `Called by way of ${source}`;
  const origin = h("span", turn ? `${caller} in turn ${turn}.` : `${caller}.`);
  // Free text that looks like JSON is still not read as arguments.
  if (free_text) return [h("div.call", h("b", title), h("pre", `${raw}`)), h("div.facts", origin)];
  return [toolCall(title, `${raw}`), h("div.facts", origin, asSent(`${raw}`))];
}

/** @param {Approval["details"]} details */
function request({ method, url, headers, credentials, body, body_bytes, body_is_cut }) {
  const bytes = Number(body_bytes);
  return [
    labelled([
      ["Request", `${method} ${url}`],
      ["Headers", lines(headers)],
      ["Credentials", lines(credentials)],
      ["Body", bytes > 0 && payload(`${body}`, !body_is_cut)],
    ]),
    body_is_cut === true && h("p.caution", `That is only the start of a body of ${bytes.toLocaleString()} bytes.`),
  ];
}

/** @param {Approval["details"]} details */
function host({ host: name, port, attempt, credentials }) {
  return [
    labelled([["Host", `${name}`], ["Port", `${port}`], ["First use", `${attempt}`], ["Credentials", lines(credentials)]]),
    h("p.caution", "If you allow it, anything can be sent there."),
  ];
}

/** @type {Record<string, (details: Approval["details"]) => Child[]>} */
const views = { tool, request, host };

/** @param {Approval} approval */
export const askedFor = ({ kind, details }) => views[kind]?.(details) ?? [plainValue(details)];

/**
 * A few words by which to know it again.
 * @param {Approval} approval
 */
export function gistOf({ kind, details, summary }) {
  const parsed = kind === "tool" && faithfulObject(`${details.arguments}`);
  if (!parsed) return summary;
  const gist = [details.tool, ...Object.values(parsed).filter((one) => typeof one === "string")].join(" ");
  return abridged(gist, 200);
}
