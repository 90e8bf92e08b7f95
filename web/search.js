import { get } from "./api.js";
import { button, messageOf } from "./buttons.js";
import { fill, h, link, set } from "./dom.js";
import { moment } from "./format.js";

const pageSize = 50;

/**
 * @param {string} text
 * @param {string} words
 */
function marked(text, words) {
  const wanted = new Set(words.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  return text.split(/([\p{L}\p{N}]+)/u).map((piece) => (wanted.has(piece.toLowerCase()) ? h("mark", piece) : piece));
}

/** @param {string} words */
export function searchView(words) {
  const list = h("div.card.rows");
  let after = 0;
  async function load() {
    /** @type {{matches: Match[]}} */
    const { matches } = await get("search", { words, after });
    for (const { id, sandbox, turn, time, snippet } of matches) {
      const where = h("p.quiet", `${sandbox} · turn ${turn} · ${moment(time)}`);
      const found = h("div.grow", h("p", ...marked(snippet, words)), where);
      list.append(link(["sandboxes", sandbox, turn, words], "a.row", found));
      after = id;
    }
    more.hidden = matches.length < pageSize;
    set(list, { "data-empty": "No message has all of these words." });
  }
  async function attempt() {
    more.hidden = true;
    fill(status, "Searching…");
    try {
      await load();
      fill(status);
      fill(more, "Show more");
    } catch (error) {
      fill(status, h("span.complaint", `The search failed: ${messageOf(error)}`));
      fill(more, "Try again");
      more.hidden = false;
    }
    list.hidden = after === 0 && !list.hasAttribute("data-empty");
  }
  const status = set(h("p.quiet"), { role: "status" });
  const more = button("button", "Show more", attempt);
  list.hidden = true;
  attempt();
  return h("div.view", h("h1", "Search"), h("p.quiet", "Messages with ", h("code", words)), list, status, more);
}
