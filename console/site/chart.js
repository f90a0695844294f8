// A subscription's backlog, lag and rate over time.

import { h, svg } from "./dom.js";
import { clock, count, duration } from "./format.js";
import { contentWidth } from "./measure.js";
import { note } from "./widgets.js";

/** @typedef {{time: number, value: number, isStopped: boolean}} Point */

const [HEIGHT, TOP, BOTTOM] = [130, 18, 20];
const GAP = 24;

/**
 * The next round number.
 * @param {number} value
 */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([1, 2, 5].find((step) => step * unit >= value) ?? 10);
}

/** @param {number} seconds */
const timeCeiling = (seconds) => {
  const unit = [86400, 3600, 60].find((own) => seconds > own * 0.8) ?? 1;
  return ceiling(seconds / unit) * unit;
};

/**
 * @param {string} title
 * @param {Point[]} points
 * @param {number} width
 * @param {(value: number) => string} show
 */
function plot(title, points, width, show, roundUp = ceiling) {
  const [first, last] = [points[0], points[points.length - 1]];
  const peak = Math.max(...points.map(({ value }) => value));
  const [top, floor] = [roundUp(peak), HEIGHT - BOTTOM];
  /** @param {Point} point */
  const x = ({ time }) => Math.round(((time - first.time) / (last.time - first.time || 1)) * width);
  const line = points.map((point) => `${x(point)} ${(floor - (point.value / top) * (floor - TOP)).toFixed(1)}`);
  const stops = points.map((point, index) =>
    index && point.isStopped ? `M${x(points[index - 1])} ${TOP}H${x(point)}V${floor}H${x(points[index - 1])}z` : "",
  );
  const description = `${title}: ${show(last.value)} at last, and ${show(peak)} at most`;
  const picture = svg(
    "svg",
    { class: "chart", role: "img", "aria-label": description, viewBox: `0 0 ${width} ${HEIGHT}` },
    svg("path", { class: "stops", d: stops.join("") }),
    svg("path", { class: "grid", d: [TOP, (TOP + floor) / 2, floor].map((y) => `M0 ${y}h${width}`).join("") }),
    svg("path", { class: "area", d: `M0 ${floor}L${line.join("L")}V${floor}z` }),
    svg("path", { class: "line", d: `M${line.join("L")}` }),
    svg("text", { y: TOP - 5 }, show(top)),
    svg("text", { y: HEIGHT - 4 }, clock(first.time)),
    svg("text", { x: width, y: HEIGHT - 4, "text-anchor": "end" }, clock(last.time)),
  );
  return h("figure", {}, h("figcaption", {}, title), picture);
}

/** @param {Sample[]} samples */
export function charts(samples) {
  if (samples.length < 2) return note("The chart begins within a few seconds.");
  const width = contentWidth() >= 720 ? Math.floor((contentWidth() - 2 * GAP) / 3) : contentWidth();
  /** @param {(sample: Sample, before: Sample) => number} valueOf */
  const series = (valueOf) =>
    samples.map((sample, index) => ({
      time: Date.parse(sample.time),
      value: valueOf(sample, samples[index - 1] ?? sample),
      isStopped: sample.verdict === "stopped",
    }));
  const backlog = series(({ pending }) => pending);
  const lag = series(({ lag_seconds }) => lag_seconds);
  const rate = series((sample, before) => {
    const seconds = (Date.parse(sample.time) - Date.parse(before.time)) / 1000;
    return seconds > 0 ? Math.max(0, sample.rows_applied - before.rows_applied) / seconds : 0;
  });
  return h(
    "div",
    { class: `body charts ${width < contentWidth() ? "abreast" : ""}` },
    plot("Backlog, in rows", backlog, width, count),
    plot("Lag", lag, width, duration, timeCeiling),
    plot("Rows applied a second", rate, width, (value) => count(Math.ceil(value))),
  );
}
