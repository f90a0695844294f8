// Each tone has a shape of its own, so that nothing depends on colour.

import { h, svg } from "./dom.js";

/** @typedef {"good" | "busy" | "idle" | "warn" | "bad" | "unknown"} Tone */

const CIRCLE = "M8 .5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 1 0 0-15z";

/** @type {Record<Tone, [outline: string, sign: string]>} */
const SHAPES = {
  good: [CIRCLE, "M4.7 8.3l2.3 2.3l4.3-4.8"],
  busy: ["M1.5 1.5h8l6 6.5l-6 6.5h-8z", "M6 5l3 3l-3 3"],
  idle: ["M1.5 1.5h13v13h-13z", "M6 5v6M10 5v6"],
  warn: ["M8 .5l7.8 14.5h-15.6z", "M8 6v3.6M8 12.4v.1"],
  bad: ["M4.9 .5h6.2l4.4 4.4v6.2l-4.4 4.4h-6.2l-4.4-4.4v-6.2z", "M5.4 5.4l5.2 5.2M10.6 5.4l-5.2 5.2"],
  unknown: ["M8 0l8 8l-8 8l-8-8z", "M6.3 6.3a1.7 1.7 0 1 1 1.7 1.9v.6M8 11.4v.1"],
};

/**
 * @param {Tone} tone
 * @param {{x: number, y: number}} [place] Within a picture.
 */
export function mark(tone, place) {
  const [outline, sign] = SHAPES[tone];
  return svg(
    "svg",
    { class: `mark ${tone}`, viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true", ...place },
    svg("path", { class: "outline", d: outline }),
    svg("path", { class: "sign", d: sign }),
  );
}

/** @param {{tone: Tone, word: string}} verdict */
export const badge = ({ tone, word }) => h("span", { class: `badge ${tone}` }, mark(tone), word);
