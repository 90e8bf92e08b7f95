import { get, poll } from "./api.js";
import { meter } from "./charts.js";
import { h } from "./dom.js";
import { counted, day, dollars, guessesIn, moment, size } from "./format.js";

const hourMs = 3_600_000;
const dayMs = 24 * hourMs;

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
function resourceMeters(sandbox, signal) {
  const when = moment;
  const meters = {
    cpu_percent: meter({ label: "CPU", format: (value) => `${value}%`, when, least: 100 }),
    memory_bytes: meter({ label: "Memory", format: size, when, least: 2 ** 26 }),
    processes: meter({ label: "Processes", format: String, when, least: 8 }),
  };
  /** @type {Sample[]} */
  let samples = [];
  poll(signal, 2500, async () => {
    const since = (samples.at(-1)?.time_ms ?? 0) + 1;
    const reply = await get(`sandboxes/${sandbox.id}/resources`, { since });
    if (reply.samples.length === 0) return;
    samples = [...samples, ...reply.samples].filter((one) => one.time_ms > since - hourMs);
    for (const key of /** @type {(keyof typeof meters)[]} */ (Object.keys(meters))) {
      meters[key].show(samples.map((one) => ({ time: one.time_ms, value: one[key] })));
    }
  });
  return Object.values(meters).map((one) => one.element);
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
function spendingMeter(sandbox, signal) {
  const spent = meter({ label: "Spent", format: dollars, when: moment, least: 0.0001 });
  poll(signal, 5000, async () => {
    /** @type {[{step_ms: number, steps: {time_ms: number, cost_usd: number}[]}, any]} */
    const [{ step_ms, steps }, budget] = await Promise.all([
      get(`sandboxes/${sandbox.id}/spending`),
      get(`sandboxes/${sandbox.id}/budget`),
    ]);
    // A fork starts from what its source had spent, which is in its budget and in none of its steps.
    let total = steps.reduce((rest, step) => rest - step.cost_usd, budget.cost_usd);
    const points = steps.flatMap((step) => [
      { time: step.time_ms, value: Math.max(0, total) },
      { time: step.time_ms + step_ms, value: Math.max(0, (total += step.cost_usd)) },
    ]);
    const cap = budget.max_cost_usd;
    spent.show(
      points.length > 0 ? points : [{ time: Date.now(), value: budget.cost_usd }],
      (cap === null ? counted(budget.tokens, "token") : `of ${dollars(cap)}`) + guessesIn([budget.unpriced]),
    );
  });
  spent.element.classList.add("money");
  return spent.element;
}

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function sandboxMeters(sandbox, signal) {
  const resources = sandbox.state === "running" ? resourceMeters(sandbox, signal) : [];
  return h("div.meters", ...resources, spendingMeter(sandbox, signal));
}

/** @param {AbortSignal} signal */
export function dailyMeters(signal) {
  const days = 30;
  // Days are UTC, and this names them so wherever the browser is.
  const when = (/** @type {number} */ time) => day(time + new Date(time).getTimezoneOffset() * 60_000);
  const cost = meter({ label: "Spent today", format: dollars, when, least: 0.0001, asBars: true });
  const format = (/** @type {number} */ value) => value.toLocaleString();
  const tokens = meter({ label: "Tokens today", format, when, least: 1, asBars: true });
  poll(signal, 10_000, async () => {
    const since = (Math.floor(Date.now() / dayMs) - days + 1) * dayMs;
    /** @type {{usage: UsageRow[]}} */
    const { usage } = await get("usage", { by: "day", since });
    const series = (/** @type {"cost_usd" | "tokens"} */ key) =>
      Array.from({ length: days }, (_, index) => {
        const time = since + index * dayMs;
        return { time, value: usage.find((row) => Date.parse(row.id) === time)?.[key] ?? 0 };
      });
    const total = usage.reduce((sum, row) => sum + row.cost_usd, 0);
    const guesses = guessesIn(usage.map((row) => row.unpriced));
    cost.show(series("cost_usd"), `${dollars(total)} in ${days} days${guesses}`);
    tokens.show(series("tokens"), "days are UTC");
  });
  cost.element.classList.add("money");
  return h("div.meters.card", cost.element, tokens.element);
}
