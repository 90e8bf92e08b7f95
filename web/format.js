const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} number */
export const amount = (number) => compact.format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @param {number} number
 * @param {string} noun
 */
export const exactly = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * The start of a text, with a mark if there is more.
 * @param {string} text
 * @param {number} most characters
 */
export const abridged = (text, most) => (text.length > most ? `${text.slice(0, most).replace(/\p{Cs}$/u, "")}…` : text);

/** @param {number} cost */
export const dollars = (cost) => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;

/**
 * A turn's cost, where a guess is not shown as one.
 * @param {{cost_usd?: number | null, priced?: boolean}} turn
 */
export function turnCost({ cost_usd, priced }) {
  const cost = dollars(cost_usd ?? 0);
  return cost_usd && !priced ? `no price (budgets count ${cost})` : cost;
}

/**
 * What a sum holds that is a guess, after a separator; or nothing.
 * @param {(Unpriced | undefined)[]} parts
 */
export function guessesIn(parts) {
  const models = [...new Set(parts.flatMap((part) => part?.models ?? []))];
  if (models.length === 0) return "";
  const guessed = parts.reduce((sum, part) => sum + (part?.counted_usd ?? 0), 0);
  const more = models.length > 3 ? ` and ${models.length - 3} more` : "";
  return ` · ${dollars(guessed)} is a guess: no price for ${models.slice(0, 3).join(", ")}${more}`;
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** @param {string | number} time */
const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

/** @param {string | number} time */
export const day = (time) => new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });

/** @param {string | number} time */
export const moment = (time) => (day(time) === day(Date.now()) ? clock(time) : `${day(time)}, ${clock(time)}`);

/** @param {string} deadline */
export function countdown(deadline) {
  const seconds = Math.max(0, Math.round((Date.parse(deadline) - Date.now()) / 1000));
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`;
}

/** @param {unknown} words */
export function commandLine(words) {
  if (!Array.isArray(words)) return "";
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/**
 * A tool call's arguments as an object, unless reading them would change what they say, as it
 * does with a repeated key or a number that is too long.
 * @param {string} text
 * @returns {Record<string, unknown> | null}
 */
export function faithfulObject(text) {
  try {
    const value = JSON.parse(text);
    const plain = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\s+/g, (token) =>
      token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : "",
    );
    return plain.startsWith("{") && JSON.stringify(value) === plain ? value : null;
  } catch {
    return null;
  }
}
