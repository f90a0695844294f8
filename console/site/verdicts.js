// The word and tone by which a subscription's state is shown.

import { staleness } from "./live.js";

/** @import { Tone } from "./marks.js" */

/** @type {Record<string, [Tone, string]>} */
const REASONS = {
  current: ["good", "Current"],
  catching_up: ["busy", "Catching up"],
  seeding: ["busy", "Copying"],
  lagging: ["warn", "Far behind"],
  paused: ["idle", "Paused"],
  disabled: ["idle", "Disabled"],
  blocked: ["bad", "Blocked"],
  needs_resync: ["bad", "Needs resync"],
  gap: ["bad", "Gap in queue"],
  failing: ["bad", "Failing"],
  no_sender: ["bad", "No sender"],
};

/** @type {Tone[]} */
const WORST_FIRST = ["bad", "unknown", "warn", "idle", "busy", "good"];

/**
 * As the server last said.
 * @param {Judged} judged
 */
function lastKnown({ reason }) {
  const [tone, word] = REASONS[reason ?? ""] ?? ["unknown", "Unknown"];
  return { tone, word };
}

/** @param {Judged} judged */
export const verdictOf = (judged) => lastKnown(staleness() ? { verdict: null, reason: null } : judged);

/**
 * Those that merely catch up keep their place among the current ones, or a busy list would never stand still.
 * @param {Subscription[]} subscriptions
 */
export function worstFirst(subscriptions) {
  /** @param {Subscription} own */
  const rank = (own) => Math.min(WORST_FIRST.indexOf(lastKnown(own).tone), WORST_FIRST.indexOf("busy"));
  return subscriptions.toSorted((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** @param {Subscription} own */
export const needsAttention = (own) => !["good", "busy"].includes(lastKnown(own).tone);

/** @param {Judged[]} all */
const worstTone = (all) => WORST_FIRST.find((tone) => all.some((own) => verdictOf(own).tone === tone)) ?? "unknown";

/**
 * Of a site that only receives.
 * @param {Link[]} incoming
 */
export function asTarget(incoming) {
  const tone = worstTone(incoming);
  if (tone === "unknown") return { tone, word: "Whether this site is current is not known here" };
  return { tone, word: `This site is ${tone === "good" ? "" : "not "}current` };
}

/**
 * @param {Subscription[]} subscriptions
 * @returns {{tone: Tone, word: string}}
 */
export function overall(subscriptions) {
  if (staleness()) return { tone: "unknown", word: "The state is unknown" };
  const total = subscriptions.length;
  if (!total) return { tone: "idle", word: "No subscriptions to show" };
  const tone = worstTone(subscriptions);
  const late = subscriptions.filter(({ verdict }) => verdict !== "current").length;
  if (total === 1) return { tone, word: `${subscriptions[0].name} is ${late ? "not " : ""}current` };
  if (!late) return { tone, word: `All ${total} subscriptions are current` };
  return { tone, word: `${late} of ${total} subscriptions ${late === 1 ? "is" : "are"} not current` };
}
