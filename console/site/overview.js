// Whether each site is current, and if not, why.

import { route } from "./api.js";
import { newSubscriptionButton } from "./create.js";
import { h } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";
import { every, fetched } from "./live.js";
import { incomingLinks, siteMap } from "./map.js";
import { badge, mark } from "./marks.js";
import { link, subscriptionLink } from "./places.js";
import { diagnosis, remarks } from "./trouble.js";
import { asTarget, needsAttention, overall, verdictOf, worstFirst } from "./verdicts.js";
import { callout, card, code, empty, heading, loaded, note, panel, table } from "./widgets.js";

const EXPLAINED_MAX = 4;

/** @param {Status} status */
const totals = ({ dictionary, queue_bytes, lsn }) =>
  `${dictionary} is at LSN ${lsn}, with ${bytes(queue_bytes)} of queue.`;

/**
 * What may have left a target short of rows, however current it is.
 * @param {Status} status
 */
function losses({ subscriptions, repl_enqueue_failures }) {
  const skippers = subscriptions.filter(({ skipped }) => skipped);
  const skipped = skippers.reduce((sum, own) => sum + own.skipped, 0);
  const lack = `The changes may be missing at ${skippers.map(({ name }) => name).join(", ")}. `;
  const gaps = "Delivery stops at each gap until a repair. The count stays afterwards. ";
  return [
    skipped > 0 &&
      callout("warn", plural(skipped, "skipped transaction"), h("p", {}, lack, link("Replay or discard →", "skipped"))),
    repl_enqueue_failures > 0 &&
      callout(
        "warn",
        `${plural(repl_enqueue_failures, "failure")} to write the queue`,
        h("p", {}, gaps, link("See the error log →", "errors")),
      ),
  ];
}

/** @param {Subscription[]} subscriptions */
function troubles(subscriptions) {
  const troubled = subscriptions.filter(needsAttention);
  const further = troubled.length - EXPLAINED_MAX;
  /** @param {Subscription} own */
  const explain = (own) => {
    const text = own.reason === "blocked" ? "See the blocking row →" : `Open ${own.name} →`;
    return diagnosis(own, link(text, "subscription", { name: own.name }));
  };
  return [
    ...troubled.slice(0, EXPLAINED_MAX).map(explain),
    further > 0 &&
      callout("warn", `${further} more ${further === 1 ? "needs" : "need"} attention. See the list below.`),
  ];
}

/** @param {Subscription[]} subscriptions */
const list = (subscriptions) =>
  table(subscriptions, (own) => own.name, [
    ["Subscription", (own) => h("strong", {}, subscriptionLink(own.name)), "fifth"],
    ["State", (own) => [badge(verdictOf(own)), remarks(own)], "tight"],
    ["Target", (own) => code(own.target), "whole"],
    ["Backlog", (own) => plural(own.pending, "row"), "number"],
    ["Lag", (own) => duration(own.lag_seconds), "number"],
    ["Applied", (own) => count(own.inserts + own.updates + own.deletes), "number"],
  ]);

/**
 * @param {Status} status
 * @param {Session} session
 */
export function overview(status, session) {
  const subscriptions = worstFirst(status.subscriptions);
  /** @type {import("./live.js").Fetched<Sites>} */
  const sites = fetched(route("sites"), every(2), subscriptions.length);
  const incoming = sites.value ? incomingLinks(sites.value) : [];
  const onlyReceives = !subscriptions.length && incoming.length > 0;
  const { tone, word } = onlyReceives ? asTarget(incoming) : overall(subscriptions);
  const isBlind = incoming.some(({ verdict }) => !verdict);
  const picture = card(
    { title: "Sites" },
    loaded(sites, (value) => siteMap(value, subscriptions)),
    isBlind && note("Only a source knows what it has yet to send. Its own console tells whether this site is current."),
  );
  const none = session.is_administrator
    ? empty(
        "No subscriptions yet",
        "Publish the tables that should travel, then subscribe a target to them.",
        link("Set up replication →", "setup"),
      )
    : empty(
        "None that you may see",
        "If the dictionary verifies rights, you see only the subscriptions that you may alter.",
      );
  return [
    heading(
      h("span", { class: "headline" }, mark(tone), word),
      totals(status),
      subscriptions.length > 0 && newSubscriptionButton(session),
    ),
    troubles(subscriptions),
    !onlyReceives &&
      incoming.some(({ verdict }) => verdict === "stopped") &&
      callout("bad", "A source has stopped sending here. Log in to it to see why."),
    status.hidden_subscriptions > 0 &&
      callout("warn", `This leaves out ${plural(status.hidden_subscriptions, "subscription")} that you may not see.`),
    losses(status),
    (subscriptions.length > 0 || onlyReceives) && picture,
    subscriptions.length ? card({ title: "Subscriptions" }, list(subscriptions)) : !onlyReceives && panel(none),
  ];
}
