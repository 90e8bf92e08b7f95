// Draws the structure that the daemon found in Markdown. Nothing here links to or loads an address.

import { h, set } from "./dom.js";

const tags = new Set("blockquote ul ol li hr h3 pre p table thead tbody tr th td em strong s code div".split(" "));

/** @param {MarkdownElement} opened */
function elementOf({ tag, start }) {
  if (tag === "a") return h("span.reference");
  if (tag === "img") return h("span.reference", "Image: ");
  const element = h(tags.has(tag) ? tag : "span");
  return start === undefined ? element : set(element, { start });
}

/** @param {MarkdownPiece[]} pieces */
export function markdown(pieces) {
  /** @type {{element: HTMLElement, address?: string}[]} */
  const open = [{ element: h("div.markdown") }];
  for (const piece of pieces) {
    const { element, address } = open[open.length - 1];
    if (typeof piece === "string") {
      element.append(...h("span", piece).childNodes);
    } else if (piece) {
      open.push({ element: element.appendChild(elementOf(piece)), address: piece.address });
    } else {
      if (address && address !== element.textContent) element.after(" ", h("span.address", `(${address})`));
      open.pop();
    }
  }
  return open[0].element;
}
