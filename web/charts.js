import { fill, h, set, svg } from "./dom.js";

const width = 300;
const height = 60;

/** @typedef {{time: number, value: number}} Point */

/** @param {Element[]} shapes */
function canvas(...shapes) {
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  return svg("svg", { ...frame, "aria-hidden": "true" }, ...shapes);
}

/**
 * @param {Point[]} points
 * @param {number} top
 */
function area(points, top) {
  const start = points[0].time;
  const span = points[points.length - 1].time - start;
  const spots = points.map(({ time, value }) => ({
    x: span > 0 ? ((time - start) / span) * width : width,
    y: height - 1 - (value / top) * (height - 4),
  }));
  const line = `M0,${spots[0].y}${spots.map(({ x, y }) => `L${x},${y}`).join("")}`;
  return canvas(
    svg("path", { class: "area", d: `${line}V${height}H0Z` }),
    svg("path", { class: "line", d: line }),
  );
}

/**
 * @param {Point[]} points
 * @param {number} top
 */
function bars(points, top) {
  const step = width / points.length;
  return canvas(
    ...points.map(({ value }, index) => {
      const tall = Math.max(1, (value / top) * height);
      const place = { x: (index + 0.15) * step, y: height - tall, width: step * 0.7, height: tall };
      return svg("rect", { ...place, class: value > 0 ? "bar" : "bar none" });
    }),
  );
}

/**
 * A figure with its history below. Pointing at the chart shows the figure of that moment.
 * @param {object} look
 * @param {string} look.label
 * @param {(value: number) => string} look.format
 * @param {(time: number) => string} look.when
 * @param {number} look.least the lowest top of the scale, so that noise looks small
 * @param {boolean} [look.asBars]
 */
export function meter({ label, format, when, least, asBars }) {
  const figure = h("strong", "–");
  const note = h("span.note");
  const plot = h("div.plot");
  const element = h("div.meter", h("div.label", h("span", label), note), figure, plot);
  /** @type {Point[]} */
  let points = [];
  let remark = "";

  /** @param {Point} [pointed] */
  function read(pointed) {
    const point = pointed ?? points.at(-1);
    fill(figure, point ? format(point.value) : "–");
    fill(note, pointed ? when(pointed.time) : remark);
  }
  plot.addEventListener("pointerleave", () => read());
  plot.addEventListener("pointermove", (event) => {
    if (points.length === 0) return;
    const box = plot.getBoundingClientRect();
    const start = points[0].time;
    const time = start + ((event.clientX - box.x) / box.width) * (points[points.length - 1].time - start);
    read(points.reduce((a, b) => (Math.abs(a.time - time) <= Math.abs(b.time - time) ? a : b)));
  });

  return {
    element: set(element, { role: "group", "aria-label": label }),
    /**
     * @param {Point[]} fresh oldest first
     * @param {string} [words] in place of the peak
     */
    show(fresh, words) {
      points = fresh;
      const peak = Math.max(0, ...points.map((point) => point.value));
      remark = words ?? (points.length > 0 ? `peak ${format(peak)}` : "");
      fill(plot, points.length > 0 && (asBars ? bars : area)(points, Math.max(peak * 1.1, least)));
      if (!plot.matches(":hover")) read();
    },
  };
}
