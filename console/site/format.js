// Figures and times as text.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/**
 * @param {number} value
 * @param {string} noun
 */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(large: number, largeUnit: string, small: number, smallUnit: string) => string} */
const both = (large, largeUnit, small, smallUnit) =>
  `${Math.floor(large)} ${largeUnit}${small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : ""}`;

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.floor(seconds);
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return both(whole / 60, "min", whole % 60, "s");
  if (whole < 86400) return both(whole / 3600, "h", (whole / 60) % 60, "min");
  return both(whole / 86400, "d", (whole / 3600) % 24, "h");
}

/** @param {number} size */
export function bytes(size) {
  const units = ["bytes", "KB", "MB", "GB", "TB"];
  const step = Math.min(Math.floor(Math.log2(size || 1) / 10), units.length - 1);
  return `${Number((size / 1024 ** step).toFixed(1))} ${units[step]}`;
}

/**
 * In the browser's time zone.
 * @param {string | number} time
 */
export function moment(time) {
  const date = new Date(time);
  // Sweden writes it as ISO 8601 does.
  return Number.isNaN(date.getTime()) ? String(time) : date.toLocaleString("sv-SE");
}

/** @param {number} time */
export const clock = (time) => new Date(time).toLocaleTimeString("sv-SE");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A name such as `newer_at_target`, as words.
 * @param {string} name
 */
export const words = (name) => capital(name.replaceAll("_", " "));
