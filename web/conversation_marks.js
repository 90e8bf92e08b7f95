// Finds and marks the words of a search.

import { uncoloured } from "./ansi.js";
import { h } from "./dom.js";

/** @param {string} words as they were searched for */
export function patternOf(words) {
  const terms = words.match(/[\p{L}\p{N}]+/gu);
  return terms && new RegExp(`(${terms.sort((a, b) => b.length - a.length).join("|")})`, "iu");
}

/**
 * @param {ReadablePart[]} parts
 * @param {RegExp | null} [pattern]
 */
export const mentions = (parts, pattern) => !!pattern && parts.some((part) => pattern.test(uncoloured(part.text)));

/**
 * Returns the marks, with those of whole words first.
 * @param {Element} root
 * @param {RegExp} pattern
 */
export function mark(root, pattern) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  /** @type {Text[]} */
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  /** @type {{whole: HTMLElement[], partial: HTMLElement[]}} */
  const marks = { whole: [], partial: [] };
  for (const text of texts) {
    const pieces = text.data.split(pattern);
    if (pieces.length === 1 || text.parentElement?.closest("summary, button")) continue;
    const marked = document.createDocumentFragment();
    pieces.forEach((piece, index) => {
      if (index % 2 === 0) return marked.append(piece);
      const isInWord = /[\p{L}\p{N}]/u.test(pieces[index - 1].slice(-1) + pieces[index + 1].slice(0, 1));
      marks[isInWord ? "partial" : "whole"].push(marked.appendChild(h("mark", piece)));
    });
    text.replaceWith(marked);
  }
  return [...marks.whole, ...marks.partial];
}
