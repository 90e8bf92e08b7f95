// Back and Forward return to a view as it was left, since the view itself is kept.

import { fill } from "./dom.js";
import { partOf, resting } from "./lives.js";
import { refresh } from "./state.js";

const keptViews = 20;

/** @typedef {{element: HTMLElement, life: ReturnType<typeof partOf>, top: number}} Place */

/**
 * Shows in `main` the view of the present entry of the browser's history.
 * @param {HTMLElement} main
 * @param {(signal: AbortSignal) => HTMLElement} makeView for the present address
 * @param {AbortSignal} signal
 */
export function followHistory(main, makeView, signal) {
  /** @type {Map<number, Place>} the least recently shown first */
  const places = new Map();
  /** @type {Place | undefined} */
  let shown;

  function newPlace() {
    const life = partOf(signal);
    return { element: makeView(life.signal), life, top: 0 };
  }

  function route() {
    if (shown) {
      shown.top = scrollY;
      resting.add(shown.life.signal);
    }
    // Not a counter, since the entries outlast a reload.
    const key = history.state?.place ?? Math.random();
    history.replaceState({ place: key }, "");
    shown = places.get(key) ?? newPlace();
    const returns = places.delete(key);
    places.set(key, shown);
    for (const [old, { life }] of [...places].slice(0, -keptViews)) {
      life.abort();
      places.delete(old);
    }
    resting.delete(shown.life.signal);
    fill(main, shown.element);
    main.focus({ preventScroll: true });
    scrollTo(0, shown.top);
    if (returns) refresh();
  }

  history.scrollRestoration = "manual";
  addEventListener("hashchange", route, { signal });
  route();
}

/**
 * Goes to an address, and makes its view afresh even if it is the present one.
 * @param {string} hash
 */
export function visit(hash) {
  if (new URL(hash, location.href).hash !== location.hash) return location.assign(hash);
  history.replaceState(null, "");
  dispatchEvent(new Event("hashchange"));
}
