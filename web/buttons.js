import { fill, h, set } from "./dom.js";

const settleMs = 800;

export const toast = set(h("div.toast"), { role: "status" });
let toastTimer = 0;

/** @param {unknown} message text, or an error */
export function tell(message) {
  fill(toast, message instanceof Error ? message.message : `${message}`);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(toast), 6000);
}

/**
 * A button that takes one click at a time, and says why if its action fails. With the class
 * `guarded` it ignores clicks just after it has appeared or moved: those were aimed at
 * whatever was there before.
 * @param {string} name as for h()
 * @param {string} label
 * @param {() => unknown} action
 */
export function button(name, label, action) {
  const element = set(h(name, label), { type: "button" });
  if (element.matches(".guarded")) element.ariaDisabled = "true";
  element.addEventListener("click", async () => {
    if (element.ariaDisabled === "true" || element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      tell(error);
    }
    element.ariaBusy = null;
  });
  return element;
}

/** @type {WeakMap<Element, {place: string, timer: number}>} */
const guards = new WeakMap();

/** @param {boolean} byPerson the move is the person's own scrolling */
function checkGuards(byPerson) {
  for (const element of document.querySelectorAll(".guarded")) {
    const { x, y } = element.getBoundingClientRect();
    const place = `${Math.round(x)},${Math.round(y)}`;
    const guard = guards.get(element);
    if (guard && (byPerson || guard.place === place)) {
      guard.place = place;
      continue;
    }
    clearTimeout(guard?.timer);
    element.ariaDisabled = "true";
    guards.set(element, { place, timer: setTimeout(() => (element.ariaDisabled = null), settleMs) });
  }
}

new MutationObserver(() => checkGuards(false)).observe(document.body, {
  childList: true,
  subtree: true,
});
addEventListener("scroll", () => checkGuards(true), { passive: true });
