// The raw timeline: a sandbox's events, newest first.

import { get, poll } from "./api.js";
import { button, chipsFor, messageOf } from "./buttons.js";
import { fill, h, input, set } from "./dom.js";
import { eventRow, groups } from "./events.js";
import { partOf } from "./lives.js";
import { followOffers } from "./offers.js";

const liveRows = 500;
const rowsAtOnce = 30;

/** @typedef {{kinds: string, text: string}} Filter */
/** @typedef {(after: number, before: number) => Promise<EventPage & {rows: HTMLElement[]}>} Reader */

/** @param {string} text */
const comparable = (text) => text.replace(/\s+/g, " ").toLowerCase();

/**
 * What a row shows, and what it would show if it were opened.
 * @param {HTMLElement} row
 * @param {TimelineEvent} event
 */
function textOf(row, event) {
  const pieces = [];
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) pieces.push(walker.currentNode.nodeValue);
  const folded = [...Object.values(event).flat(), ...(event.exchange?.transcript ?? []).map((part) => part.text)];
  return comparable([...pieces, ...folded.filter((value) => typeof value === "string")].join(" "));
}

/**
 * Only the page knows a row's words, so the text is looked for here and not by the daemon.
 * @param {Sandbox} sandbox
 * @param {Filter} filter
 * @returns {Reader}
 */
function readerOf(sandbox, { kinds, text }) {
  const wanted = comparable(text);
  return async (after, before) => {
    /** @type {EventPage} */
    const page = await get(`sandboxes/${sandbox.id}/timeline`, { kinds, after, before });
    const rows = page.events.map((event) => eventRow(event, sandbox));
    return { ...page, rows: rows.filter((row, index) => !wanted || textOf(row, page.events[index]).includes(wanted)) };
  };
}

/**
 * Stands in the list for the events between two ids, and puts their rows above itself as it loads.
 * @param {Reader} read
 * @param {{after: number, before: number}} range
 * @param {AbortSignal} signal
 */
function gapFor(read, { after, before }, signal) {
  const note = h("span.quiet");
  const more = button("button", after === 0 ? "Show older" : "Show the events in between", load);
  const element = h("li.gap", more, note);

  async function load() {
    more.hidden = true;
    fill(note, "Loading…");
    try {
      for (let added = 0; added < rowsAtOnce && element.parentNode && !signal.aborted; ) {
        const page = await read(after, before);
        element.before(...page.rows);
        if (page.before === null) return element.remove();
        added += page.rows.length;
        before = page.before;
        fill(note, `Looking through ${(before - after - 1).toLocaleString()} more events…`);
      }
      fill(note);
    } catch (error) {
      fill(note, `These events could not be read: ${messageOf(error)}`);
    }
    more.hidden = false;
  }
  return { element, load };
}

/**
 * Whether new rows would move something that a person reads or is about to press.
 * @param {HTMLElement} list
 */
function isInUse(list) {
  const selection = getSelection();
  if (selection && !selection.isCollapsed && list.contains(selection.anchorNode)) return true;
  if (list.querySelector("details[open]") || list.getBoundingClientRect().top < 0) return true;
  // A finger gives no warning, as a pointer does by hovering.
  const byTouch = matchMedia("(hover: none), (max-width: 760px)").matches;
  const offers = [...list.querySelectorAll(byTouch ? ".offer button" : ".offer:hover button")];
  return offers.some((offer) => offer.getBoundingClientRect().top < innerHeight);
}

/**
 * The events that pass one filter.
 * @param {Sandbox} sandbox
 * @param {Filter} filter
 * @param {AbortSignal} signal
 */
function feed(sandbox, filter, signal) {
  const read = readerOf(sandbox, filter);
  const list = h("ol.events");
  const release = set(button("button.chip", "Show new events", showNew), { hidden: "" });
  let listed = 0; // the list covers the ids up to this one
  let newest = 0;
  let room = liveRows;

  /** @param {{after: number, before: number}} range */
  const gap = (range) => gapFor(read, range, signal);

  function showNew() {
    const { element, load } = gap({ after: listed, before: newest + 1 });
    listed = newest;
    release.hidden = true;
    list.prepend(element);
    set(list, { "data-empty": "No event matches." });
    load();
  }

  function dropOldest() {
    const rows = list.querySelectorAll(".event");
    if (rows.length <= room) return;
    const last = rows[room - 1];
    while (last.nextSibling) last.nextSibling.remove();
    list.append(gap({ after: 0, before: Number(last.getAttribute("data-id")) }).element);
  }

  async function follow() {
    const page = await read(newest || Number.MAX_SAFE_INTEGER, 0);
    const hasNews = page.rows.length > 0 || page.before !== null || listed === 0;
    const wasLevel = listed === newest;
    const wholly = wasLevel && listed > 0 && page.before === null;
    newest = page.newest;
    if (wasLevel && !hasNews) listed = newest;
    if (listed === newest) return;
    if (listed > 0 && isInUse(list)) {
      release.hidden = false;
    } else if (wholly) {
      listed = newest;
      list.prepend(...page.rows);
      dropOldest();
    } else {
      dropOldest();
      showNew();
    }
  }

  // What a person has asked to see is not dropped by the next event.
  list.addEventListener("click", () => (room = list.childElementCount + liveRows));
  poll(signal, 1000, follow);
  followOffers(sandbox, list, signal);
  return h("div", h("div.news", h("span.quiet", "Newest first"), release), list);
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function timeline(sandbox, signal) {
  const holder = h("div");
  const text = input("search", "Filter events");
  const chips = chipsFor(groups.map(({ name }) => name), restart);
  let life = partOf(signal);

  function restart() {
    life.abort();
    life = partOf(signal);
    const chosen = groups.filter(({ name }) => chips.chosen().includes(name));
    const filter = { kinds: chosen.flatMap(({ kinds }) => kinds).join(), text: text.value.trim() };
    fill(holder, feed(sandbox, filter, life.signal));
  }

  let typing = 0;
  text.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(restart, 250);
  });
  restart();
  const section = h("section.card", h("div.filters", chips.element, text), holder);
  return set(section, { "aria-label": "Timeline" });
}
