// The picture of the sites and their links: a fan where there is room, and otherwise columns on a trunk.

import { h, svg } from "./dom.js";
import { duration, plural } from "./format.js";
import { mark } from "./marks.js";
import { contentWidth, fitted } from "./measure.js";
import { address } from "./places.js";
import { verdictOf } from "./verdicts.js";

/** @import { Tone } from "./marks.js" */
/** @typedef {{key: string, title: string, detail: string, tone?: Tone, label?: string, href?: string}} Box */
/** @typedef {{x: number, y: number, width: number}} Place */

const HEIGHT = 46;
const PITCH = 56;
const FAN_MAX = 7;
const FAN_WIDTH_MIN = 760;

/**
 * @param {Box} box
 * @param {Place} place
 */
function drawBox({ key, title, detail, tone, label, href }, { x, y, width }) {
  const left = tone ? 34 : 12;
  return svg(
    href ? "a" : "g",
    { class: `site ${tone ?? "self"}`, href, transform: `translate(${x} ${y})`, "data-key": key },
    svg("title", {}, [title, detail, label].filter(Boolean).join("\n")),
    svg("rect", { width, height: HEIGHT, rx: 7 }),
    tone && mark(tone, { x: 10, y: 15 }),
    svg("text", { class: "title", x: left, y: 20 }, fitted(title, width - left - 8, "600 13px")),
    svg("text", { class: "detail", x: left, y: 36 }, fitted(detail, width - left - 8, "12px")),
  );
}

/**
 * @param {Box} box
 * @param {string} path
 * @param {[x: number, y: number]} [tip] Of an arrow that points right.
 */
const drawLink = ({ tone }, path, tip) =>
  svg(
    "g",
    { class: `link ${tone}` },
    svg("path", { d: path }),
    tip && svg("path", { class: "tip", d: `M${tip[0]} ${tip[1]}l-8-4.5v9z` }),
  );

/**
 * @param {Box} self
 * @param {Box[]} sources
 * @param {Box[]} targets
 * @param {number} width
 */
function fan(self, sources, targets, width) {
  const height = Math.max(sources.length, targets.length, 1) * PITCH - (PITCH - HEIGHT);
  const isBetween = sources.length > 0 && targets.length > 0;
  const [own, side] = isBetween ? [width * 0.15, width * 0.23] : [width * 0.2, width * 0.3];
  const selfX = isBetween ? side + width * 0.08 : sources.length ? width - own : 0;
  const middle = height / 2;
  /** @type {(index: number, boxes: Box[]) => number} */
  const centre = (index, boxes) => middle + (index - (boxes.length - 1) / 2) * PITCH;
  const incoming = sources.flatMap((box, index) => {
    const [y, bend] = [centre(index, sources), (side + selfX) / 2];
    return [
      drawLink(box, `M${side} ${y}C${bend} ${y} ${bend} ${middle} ${selfX - 8} ${middle}`, [selfX, middle]),
      drawBox(box, { x: 0, y: y - HEIGHT / 2, width: side }),
    ];
  });
  const [start, end] = [selfX + own, width - side];
  const level = start + (end - start) * 0.42;
  const outgoing = targets.flatMap((box, index) => {
    const [y, bend] = [centre(index, targets), (start + level) / 2];
    const label = fitted(box.label ?? "", end - level - 14, "12px");
    return [
      drawLink(box, `M${start} ${middle}C${bend} ${middle} ${bend} ${y} ${level} ${y}H${end - 8}`, [end, y]),
      svg("text", { class: `label ${box.tone}`, x: end - 14, y: y - 7 }, label),
      drawBox(box, { x: end, y: y - HEIGHT / 2, width: side }),
    ];
  });
  return { height, parts: [...incoming, drawBox(self, { x: selfX, y: middle - HEIGHT / 2, width: own }), ...outgoing] };
}

/**
 * @param {Box} self
 * @param {Box[]} sources
 * @param {Box[]} targets
 * @param {number} width
 */
function comb(self, sources, targets, width) {
  const columnCount = Math.max(1, Math.floor(width / 215));
  const columnWidth = width / columnCount;
  /** @type {SVGElement[]} */
  const parts = [];
  /**
   * Lays boxes out from `top` down, hung on a trunk at `trunk`.
   * @type {(boxes: Box[], top: number, trunk: number) => void}
   */
  const hang = (boxes, top, trunk) =>
    boxes.forEach((box, index) => {
      const [x, y] = [(index % columnCount) * columnWidth + 12, top + Math.floor(index / columnCount) * PITCH];
      const [middle, isTarget] = [y + HEIGHT / 2, trunk < top];
      parts.unshift(svg("path", { class: "trunk", d: `M12 ${trunk}H${x}V${middle}` }));
      parts.push(drawLink(box, `M${x} ${middle}h${isTarget ? 14 : 20}`, isTarget ? [x + 20, middle] : undefined));
      parts.push(drawBox(box, { x: x + 20, y, width: columnWidth - 32 }));
    });
  /** @param {Box[]} boxes */
  const heightOf = (boxes) => boxes.length && Math.ceil(boxes.length / columnCount) * PITCH + 18;
  const selfY = heightOf(sources);
  hang(sources, 0, selfY - 16);
  if (sources.length) parts.push(svg("path", { class: "trunk", d: `M12 ${selfY - 16}v15m-4-6l4 6l4-6` }));
  parts.push(drawBox(self, { x: 0, y: selfY, width: columnWidth }));
  if (targets.length) parts.push(svg("path", { class: "trunk", d: `M12 ${selfY + HEIGHT}v14` }));
  hang(targets, selfY + HEIGHT + 28, selfY + HEIGHT + 14);
  return { height: selfY + HEIGHT + heightOf(targets), parts };
}

/** @param {Sites} sites */
export const incomingLinks = ({ links }) => links.filter(({ to, from }) => to === "self" && from !== "self");

/**
 * A target's state comes from `subscriptions`, so that the picture never disagrees with the list.
 * @param {Sites} sites
 * @param {Subscription[]} subscriptions
 */
export function siteMap({ sites, links }, subscriptions) {
  const width = contentWidth();
  const incoming = incomingLinks({ sites, links });
  const isFan = width >= FAN_WIDTH_MIN && Math.max(subscriptions.length, incoming.length) <= FAN_MAX;
  /** @param {string} id */
  const nameOf = (id) => sites.find((site) => site.id === id)?.name ?? "";

  const sources = incoming.map((link) => {
    const { tone, word } = verdictOf(link);
    return { key: `from ${link.from}`, title: nameOf(link.from), detail: `Sends here · ${word}`, tone };
  });
  const targets = subscriptions.map((own) => {
    const { tone, word } = verdictOf(own);
    const state = own.pending > 0 && tone !== "good" ? `${word} · ${plural(own.pending, "row")}` : word;
    const label = own.pending > 0 && tone !== "good" ? `${state} · ${duration(own.lag_seconds)}` : word;
    const href = address("subscription", { name: own.name });
    return { key: `to ${own.name}`, title: own.name, detail: isFan ? own.target : state, tone, label, href };
  });
  const self = { key: "self", title: nameOf("self"), detail: "This dictionary" };
  const { height, parts } = (isFan ? fan : comb)(self, sources, targets, width);
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  const picture = svg("svg", { class: "map", role: "group", "aria-label": "Sites and their links", ...size }, parts);
  return h("div", { class: "body" }, picture);
}
