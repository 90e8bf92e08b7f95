// A terminal's colours. No colour may hide text, so backgrounds are only a tint and every colour is
// one of the page's own. Any other control is shown as its code.

import { h } from "./dom.js";

// Besides colours: erasing the rest of a line, which programs send with them.
// eslint-disable-next-line no-control-regex
const sequence = /\x1b\[([\d;]*)m|\x1b\[0?K/;
const colours = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", "grey"];

/** @typedef {{ink?: string, paper?: string, weight?: string, slant?: string, line?: string}} Style */

/** @type {Record<number, Style>} */
const switches = {
  1: { weight: "bold" },
  2: { weight: "faint" },
  3: { slant: "italic" },
  4: { line: "underlined" },
  22: { weight: "" },
  23: { slant: "" },
  24: { line: "" },
  39: { ink: "" },
  49: { paper: "" },
};

/** @param {number[]} levels of red, green and blue */
function nearest(levels) {
  const middle = (Math.max(...levels) + Math.min(...levels)) / 2;
  return colours[levels.reduce((index, level, bit) => index + (level > middle ? 1 << bit : 0), 0)];
}

/** @param {() => number} next gives the numbers that follow 38 or 48 */
function extendedColour(next) {
  if (next() === 2) return nearest([next(), next(), next()]);
  const index = next();
  if (index < 16) return colours[index % 8];
  return index > 231 ? "grey" : nearest([36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6));
}

/**
 * @param {Style} style
 * @param {string} parameters
 */
function restyled(style, parameters) {
  const codes = parameters.split(";").map(Number).reverse();
  const next = () => codes.pop() ?? 0;
  while (codes.length > 0) {
    const code = next();
    const layer = { 3: "ink", 9: "ink", 4: "paper", 10: "paper" }[Math.floor(code / 10)];
    if (code === 0) style = {};
    else if (code in switches || !layer) style = { ...style, ...switches[code] };
    else style = { ...style, [layer]: `${layer}-${code % 10 === 8 ? extendedColour(next) : colours[code % 10]}` };
  }
  return style;
}

/** @param {string} text */
export const uncoloured = (text) => text.replace(new RegExp(sequence, "g"), "");

/** @param {string} text what a program printed */
export function coloured(text) {
  const element = h("pre.printed");
  /** @type {Style} */
  let style = {};
  text.replaceAll("\r\n", "\n").split(sequence).forEach((piece, index) => {
    if (index % 2 === 1) style = piece === undefined ? style : restyled(style, piece);
    else if (piece) element.append(h(["span", ...Object.values(style).filter(Boolean)].join("."), piece));
  });
  return element;
}
