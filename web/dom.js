// Every element is made here, and a string only ever becomes a text node.

import { partOf } from "./lives.js";

// Controls, direction overrides and whatever else has no shape of its own.
const unseen =
  /((?:(?![\n\t]|(?<=\p{Emoji})\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{DI}]){1,64})/u;

/** @param {string} character */
function codeOf(character) {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) {
    if (typeof child !== "string") {
      if (child) parent.append(child);
      continue;
    }
    child.split(unseen).forEach((piece, index) => {
      if (index % 2 === 1) parent.append(h("span.unseen", [...piece].map(codeOf).join(" ")));
      else if (piece) parent.append(piece);
    });
  }
}

/**
 * @param {string} name a tag and its classes, as in "p.quiet.small"
 * @param {Child[]} children
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Element[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

/**
 * A link to one of the dashboard's own views.
 * @param {(string | number)[]} path
 * @param {string} name as for h()
 * @param {Child[]} children
 */
export function link(path, name, ...children) {
  return set(h(name, ...children), { href: `#/${path.map(encodeURIComponent).join("/")}` });
}

/**
 * @param {string} type
 * @param {string} label
 */
export function input(type, label) {
  const attributes = { type, placeholder: label, "aria-label": label, autocomplete: "off" };
  return set(document.createElement("input"), attributes);
}

/**
 * @param {string} name as for h()
 * @param {() => void} submit
 * @param {Child[]} children
 */
export function form(name, submit, ...children) {
  const element = h(name, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/**
 * @param {string} label
 * @param {() => Child[]} content made when it is first opened
 */
export function disclosure(label, content) {
  const element = h("details", h("summary", label));
  element.addEventListener("toggle", () => element.append(h("div", ...content())), { once: true });
  return element;
}

/** @param {Record<string, unknown>} object */
export function fields(object) {
  const list = h("dl.fields");
  for (const [name, value] of Object.entries(object)) {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 1);
    list.append(h("dt", name), h("dd", text));
  }
  return list;
}

/**
 * Keeps one child for each item. A child that stays is left alone, so focus and selection last.
 * @template T
 * @param {HTMLElement} parent
 * @param {(item: T) => string} keyOf
 * @param {(item: T, signal: AbortSignal) => HTMLElement} make the signal fires when the item goes
 * @param {AbortSignal} signal
 * @returns {(items: T[]) => void}
 */
export function keyed(parent, keyOf, make, signal) {
  /** @type {Map<string, {element: HTMLElement, life: {abort: () => void}}>} */
  const shown = new Map();
  return (items) => {
    const keys = new Set(items.map(keyOf));
    for (const [key, { element, life }] of shown) {
      if (keys.has(key)) continue;
      life.abort();
      element.remove();
      shown.delete(key);
    }
    let place = parent.firstElementChild;
    for (const item of items) {
      let entry = shown.get(keyOf(item));
      if (!entry) {
        const life = partOf(signal);
        entry = { element: make(item, life.signal), life };
        shown.set(keyOf(item), entry);
      }
      if (entry.element === place) place = place.nextElementSibling;
      else parent.insertBefore(entry.element, place);
    }
  };
}

/**
 * Fills an element only if `source` differs from the last, so that a selection in it lasts.
 * @param {HTMLElement} element
 * @returns {(source: unknown, content: () => Child[]) => void}
 */
export function refiller(element) {
  let shown = "";
  return (source, content) => {
    const text = JSON.stringify(source);
    if (text !== shown) fill(element, ...content());
    shown = text;
  };
}
