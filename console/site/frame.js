// The bar, the warning of stale figures, and the view that the address names.

import { conflictsView } from "./conflicts.js";
import { h } from "./dom.js";
import { errorsView } from "./errors.js";
import { messageOf, moment } from "./format.js";
import { live, staleness } from "./live.js";
import { badge } from "./marks.js";
import { overview } from "./overview.js";
import { address, here } from "./places.js";
import { queueView } from "./queue.js";
import { setupView } from "./setup.js";
import { skippedView } from "./skipped.js";
import { subscriptionView } from "./subscription.js";
import { needsAttention, overall } from "./verdicts.js";
import { button, callout, note } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/** @type {{name: string, title?: string, show: (status: Status, session: Session) => Child}[]} */
const VIEWS = [
  { name: "", title: "Overview", show: overview },
  { name: "queue", title: "Queue", show: queueView },
  { name: "conflicts", title: "Conflicts", show: conflictsView },
  { name: "skipped", title: "Skipped", show: skippedView },
  { name: "errors", title: "Error log", show: errorsView },
  { name: "setup", title: "Setup", show: setupView },
  { name: "subscription", show: subscriptionView },
];

const currentView = () => VIEWS.find(({ name }) => name === here().view) ?? VIEWS[0];

export const brand = () => h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 22 }), "Deuce");

/** @param {Session} session */
export function pageTitle(session) {
  const troubled = live.status?.subscriptions.filter(needsAttention).length;
  const prefix = staleness() ? "(stale) " : troubled ? `(${troubled}) ` : "";
  return `${prefix}${currentView().title ?? here().parameters.get("name")} · ${session.dictionary} · Deuce`;
}

/**
 * Whatever the view, one look at the bar tells whether all is well.
 * @param {Status} status
 */
function summary({ subscriptions }) {
  const current = subscriptions.filter((own) => own.verdict === "current").length;
  const word = staleness() ? "Stale" : `${current} of ${subscriptions.length} current`;
  return subscriptions.length > 0 && h("a", { href: address("") }, badge({ ...overall(subscriptions), word }));
}

/** @param {string} cause */
function alarm(cause) {
  const since = live.goodAt > 0 && ` They are from ${moment(live.goodAt)}.`;
  return h("div", { class: "alarm", role: "alert" }, h("strong", {}, "These figures are stale."), since, " ", cause);
}

/**
 * A view that fails must not keep the old page, or the alarm, from being replaced.
 * @param {Session} session
 */
function content(session) {
  try {
    return live.status ? currentView().show(live.status, session) : note("Loading…");
  } catch (error) {
    reportError(error);
    return callout("bad", "This page cannot be shown", messageOf(error));
  }
}

/**
 * @param {Session} session
 * @param {() => void} logOut
 */
export function frame(session, logOut) {
  const stale = staleness();
  const tabs = VIEWS.filter(({ title }) => title).map((view) =>
    h("a", { href: address(view.name), "aria-current": view === currentView() && "page" }, view.title),
  );
  const account = h(
    "div",
    { class: "account" },
    live.status && summary(live.status),
    h("span", { class: "who" }, `${session.dictionary} · ${session.user}`),
    button("Log out", logOut, { class: "quiet" }),
  );
  const bar = h("div", { class: "bar" }, brand(), h("nav", { "aria-label": "Views" }, tabs), account);
  return h(
    "div",
    { class: stale && "stale" },
    h("header", { class: "top" }, bar, stale && alarm(stale)),
    h("main", { tabindex: -1, "data-key": currentView().name }, content(session)),
  );
}
