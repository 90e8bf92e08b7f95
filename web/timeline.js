import { get, poll } from "./api.js";
import { button } from "./buttons.js";
import { fill, h, input, set } from "./dom.js";
import { eventRow, groups } from "./events.js";

const liveRows = 500;

/**
 * The events that pass one filter, newest first.
 * @param {Sandbox} sandbox
 * @param {{kinds: string, text: string}} filter
 * @param {AbortSignal} signal
 */
function feed(sandbox, filter, signal) {
  const list = h("ol.events");
  const more = button("button.more", "Show older", async () => {
    await loadOlder();
    room = list.childElementCount + liveRows;
  });
  more.hidden = true;
  let newest = -1;
  let room = liveRows;
  /** @type {number | null} */
  let before = 0;

  /**
   * @param {Record<string, number>} range
   * @returns {Promise<EventPage>}
   */
  const page = (range) => get(`sandboxes/${sandbox.id}/timeline`, { ...filter, ...range });
  /** @param {EventPage} found */
  const rowsOf = (found) => found.events.map((event) => eventRow(event, sandbox));

  /** @param {number | null} cursor */
  function goOnFrom(cursor) {
    before = cursor;
    more.hidden = cursor === null;
  }

  // The daemon looks at a stretch of events at a time, and a rare one may be many stretches back.
  async function loadOlder() {
    for (let added = 0; added < 30 && before !== null && !signal.aborted; ) {
      const asked = before;
      const found = await page({ before: asked });
      if (before !== asked) return;
      if (newest < 0) newest = found.newest;
      list.append(...rowsOf(found));
      added += found.events.length;
      goOnFrom(found.before);
    }
    set(list, { "data-empty": "No event matches." });
  }

  async function loadNewer() {
    // A button that someone is about to press stays where it is.
    if (matchMedia("(hover: hover)").matches && list.querySelector(".offer:hover button")) return;
    const found = await page({ after: newest });
    newest = found.newest;
    if (found.before !== null) {
      // More has happened than one page holds: start from here, so that there is no gap.
      list.replaceChildren();
      goOnFrom(found.before);
    }
    list.prepend(...rowsOf(found));
    while (list.childElementCount > room) {
      list.lastElementChild?.remove();
      goOnFrom(Number(list.lastElementChild?.getAttribute("data-id")));
    }
  }

  poll(signal, 1000, () => (newest < 0 ? loadOlder() : loadNewer()));
  return h("div", list, more);
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function timeline(sandbox, signal) {
  const holder = h("div");
  const text = input("search", "Filter events");
  let life = new AbortController();

  const chips = groups.map(({ name }) => {
    const chip = button("button.chip", name, () => {
      chip.ariaPressed = `${chip.ariaPressed !== "true"}`;
      restart();
    });
    return set(chip, { "aria-pressed": "false" });
  });

  function restart() {
    life.abort();
    life = new AbortController();
    const chosen = groups.filter((_, index) => chips[index].ariaPressed === "true");
    const filter = { kinds: chosen.flatMap(({ kinds }) => kinds).join(), text: text.value.trim() };
    fill(holder, feed(sandbox, filter, AbortSignal.any([signal, life.signal])));
  }

  let typing = 0;
  text.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(restart, 250);
  });
  restart();
  const section = h("section.card", h("div.filters", h("div.chips", ...chips), text), holder);
  return set(section, { "aria-label": "Timeline" });
}
