// How long the parts of a view live, and whether their view is put away for Back to return to.

/** @type {WeakMap<AbortSignal, AbortSignal>} */
const parents = new WeakMap();
/** @type {WeakSet<AbortSignal>} */
export const resting = new WeakSet();

/**
 * The life of a part, which ends and rests with that of the whole.
 * @param {AbortSignal} whole
 */
export function partOf(whole) {
  const controller = new AbortController();
  const signal = AbortSignal.any([whole, controller.signal]);
  parents.set(signal, whole);
  return { signal, abort: () => controller.abort() };
}

/**
 * @param {AbortSignal | undefined} signal
 * @returns {boolean}
 */
export const isResting = (signal) => signal !== undefined && (resting.has(signal) || isResting(parents.get(signal)));
