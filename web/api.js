import { isResting } from "./lives.js";

// The token is never a cookie: a browser would send that to every port of this host, and an agent
// may have published one.
const tokenKey = "paddock-token";

/** Fires "refused" when the token is not accepted, and "stale" when `whyStale` may have changed. */
export const session = new EventTarget();

export const hasToken = () => localStorage.getItem(tokenKey) !== null;
export const forgetToken = () => localStorage.removeItem(tokenKey);

/**
 * Keeps the token, if the server accepts it.
 * @param {string} text the token, or the whole link
 */
export async function logIn(text) {
  const token = encodeURIComponent(text.trim().replace(/^.*#token=/, ""));
  const response = await fetch("/v1/status", { headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 401) throw new Error("That is not the token of this dashboard.");
  localStorage.setItem(tokenKey, token);
}

/**
 * @param {string} method
 * @param {string} path below /v1/
 * @param {object} [body]
 * @returns {Promise<any>} the reply's JSON, for the caller to give a type
 */
export async function call(method, path, body) {
  const response = await fetch(`/v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(tokenKey)}` },
    body: body && JSON.stringify(body),
  });
  if (response.status === 401) session.dispatchEvent(new Event("refused"));
  const reply = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(reply.error.message);
  return reply;
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 */
export function get(path, query = {}) {
  const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
  return call("GET", pairs.length > 0 ? `${path}?${pairs.join("&")}` : path);
}

/** @param {unknown} error of a call; fetch gives a TypeError where nothing answers */
export const causeOf = (error) =>
  error instanceof Error && !(error instanceof TypeError) ? error.message : "there was no usable answer";

const lateMs = 8000;
/** @type {Map<object, string>} for each poll whose last round failed or is late */
const failures = new Map();

/** Why a part of the page is out of date, if one is. */
export const whyStale = () => [...failures.values()].at(0);

/**
 * Runs `work` now, and again after each pause in which the page can be seen. From a round that
 * fails or is late until one that succeeds, the page says that it is stale.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => unknown} work
 * @param {boolean} [alsoHidden]
 */
export async function poll(signal, pauseMs, work, alsoHidden = false) {
  const key = {};
  /** @param {string} [cause] */
  function report(cause) {
    if (cause && !signal.aborted) failures.set(key, cause);
    else if (!failures.delete(key)) return;
    session.dispatchEvent(new Event("stale"));
  }
  signal.addEventListener("abort", () => report());
  for (let first = true; !signal.aborted; first = false) {
    if (isResting(signal)) {
      report();
    } else if (first || alsoHidden || !document.hidden) {
      const late = setTimeout(report, lateMs, "the answer is late");
      try {
        await work();
        report();
      } catch (error) {
        console.warn(error);
        report(causeOf(error));
      }
      clearTimeout(late);
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}
