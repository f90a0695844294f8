// Keeps the figures fresh, and knows when they are not.

import { currentToken, request, route } from "./api.js";
import { messageOf } from "./format.js";

const POLL_MS = 1000;
const STALE_MS = 10_000;
const RETRY_MS = 5000;

export const live = {
  /** @type {Status | null} */
  status: null,
  /** When the figures were last known to be good. */
  goodAt: 0,
  /** @type {string | null} */
  failure: null,
  /** Counts the polls. */
  tick: 0,
  /** Counts what the user has changed. */
  edits: 0,
  redraw: () => {},
};

/**
 * @template T
 * @typedef {{value?: T, error?: string, isFresh: boolean}} Fetched
 */

/** @type {Map<string, {value?: any, error?: string, version?: string, isLoading?: boolean, at?: number}>} */
const cache = new Map();
/** @type {Promise<void> | null} */
let polling = null;

/** Why the figures cannot be trusted, if so. A request that hangs, or a computer that slept, reports no failure. */
export function staleness() {
  const isOld = live.goodAt > 0 && Date.now() - live.goodAt > STALE_MS;
  return live.failure ?? (isOld ? `The server has not answered for more than ${STALE_MS / 1000} s.` : null);
}

async function readStatus() {
  const token = currentToken();
  /** @type {Partial<typeof live>} */
  let news;
  try {
    /** @type {Status} */
    const status = await request("GET", route("subscriptions"));
    news = { status, failure: status.problem, goodAt: status.problem ? live.goodAt : Date.now() };
  } catch (error) {
    news = { failure: messageOf(error) };
  }
  // The user may have logged in to another dictionary meanwhile.
  if (token === currentToken()) Object.assign(live, news);
  polling = null;
  live.tick += 1;
  live.redraw();
}

export function poll() {
  if (polling) live.redraw();
  else if (currentToken()) polling = readStatus();
  return polling;
}

/** @param {() => void} redraw */
export function watch(redraw) {
  live.redraw = redraw;
  setInterval(poll, POLL_MS);
  // A hidden tab's timers are slowed, so its figures may be old at the moment it is shown.
  document.addEventListener("visibilitychange", () => {
    redraw();
    poll();
  });
}

export const forgetFetched = () => cache.clear();

export function forgetAll() {
  Object.assign(live, { status: null, goodAt: 0, failure: null });
  forgetFetched();
}

/** Has everything on the page read again. */
export async function reload() {
  live.edits += 1;
  // A poll that is under way began before the edit.
  await polling;
  await poll();
}

/**
 * @param {"POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 */
export const edit = (method, path, body) => request(method, path, body).finally(reload);

/**
 * What is known of `path`. It is read again, and the page redrawn, whenever `causes` change.
 * @param {string} path
 * @param {unknown[]} causes
 * @returns {Fetched<any>}
 */
export function fetched(path, ...causes) {
  const version = JSON.stringify([live.edits, causes]);
  const entry = cache.get(path) ?? {};
  cache.set(path, entry);
  const isDue = entry.version !== version || (entry.error && Date.now() - (entry.at ?? 0) > RETRY_MS);
  if (isDue && !entry.isLoading) {
    entry.isLoading = true;
    request("GET", path)
      .then((value) => ({ value, error: undefined }))
      .catch((error) => ({ error: messageOf(error) }))
      .then((outcome) => {
        Object.assign(entry, outcome, { version, isLoading: false, at: Date.now() });
        live.redraw();
      });
  }
  // An old value may stand only under the warning that all is stale.
  const value = entry.error && !staleness() ? undefined : entry.value;
  return { value, error: entry.error, isFresh: entry.version === version };
}

/**
 * A cause for `fetched` that changes at every so many polls.
 * @param {number} polls
 */
export const every = (polls) => Math.floor(live.tick / polls);
