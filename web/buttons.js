import { fill, h, set } from "./dom.js";

const settleMs = 800;

export const toast = set(h("div.toast"), { role: "status" });
let toastTimer = 0;

/** @param {unknown} message text, or an error */
export const messageOf = (message) => (message instanceof Error ? message.message : `${message}`);

/** @param {unknown} message text, or an error */
export function tell(message) {
  fill(toast, messageOf(message));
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

/**
 * A row of filters, each on or off.
 * @param {string[]} names
 * @param {() => void} changed
 */
export function chipsFor(names, changed) {
  const chips = names.map((name) => {
    const chip = button("button.chip", name, () => {
      chip.ariaPressed = `${chip.ariaPressed !== "true"}`;
      changed();
    });
    return set(chip, { "aria-pressed": "false" });
  });
  const chosen = () => names.filter((_, index) => chips[index].ariaPressed === "true");
  return { element: h("div.chips", ...chips), chosen };
}

/** @type {Map<Element, {place: string, timer: number}>} */
const guards = new Map();

/** @param {boolean} byPerson the move is the person's own scrolling */
function checkGuards(byPerson) {
  // A button that comes back with its view has just appeared.
  for (const [element, { timer }] of guards) {
    if (element.isConnected) continue;
    clearTimeout(timer);
    guards.delete(element);
  }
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
