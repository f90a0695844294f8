// Publications, their articles, and subscriptions.

import { testConnection } from "./actions.js";
import { route } from "./api.js";
import { newArticleButton, newPublicationButton, newSubscriptionButton } from "./create.js";
import { h } from "./dom.js";
import { askToDropArticle, askToDropPublication, askToDropSubscription } from "./drop.js";
import { every, fetched } from "./live.js";
import { badge } from "./marks.js";
import { subscriptionLink } from "./places.js";
import { button, buttonRow, card, code, empty, heading, loaded, note, table } from "./widgets.js";

/** @param {{enabled: boolean}} object */
const disabled = ({ enabled }) => !enabled && [" ", badge({ tone: "idle", word: "Disabled" })];

/**
 * @param {Publication} publication
 * @param {Subscription[]} subscriptions
 */
function publicationBlock(publication, subscriptions) {
  const { name, comment, articles, may_alter, may_drop } = publication;
  const fed = subscriptions.filter((own) => own.publication.toLowerCase() === name.toLowerCase());
  const list = table(articles, (own) => own.name, [
    ["Article", (own) => [own.name, disabled(own)], "fifth whole"],
    ["Table", (own) => own.table, "fifth"],
    ["At the target", (own) => own.target_table || own.table, "fifth"],
    ["Identity", (own) => code(own.identity.join(", ")), "eighth"],
    ["Filter", (own) => own.filter && code(own.filter)],
    ["Actions", (own) => may_alter && button("Drop…", () => askToDropArticle(name, own, fed)), "tight"],
  ]);
  const controls = buttonRow(
    may_alter && newArticleButton(publication),
    may_drop && !fed.length && button("Drop…", () => askToDropPublication(publication)),
  );
  return h(
    "section",
    { class: "publication", "data-key": name, "aria-label": name },
    h("header", {}, h("div", {}, h("h3", {}, name, disabled(publication)), comment && note(comment)), controls),
    articles.length ? list : note("It has no articles, so it sends nothing. Add one for each table."),
  );
}

/** @param {Subscription[]} subscriptions */
function subscriptionList(subscriptions) {
  /** @param {Subscription} own */
  const controls = (own) =>
    buttonRow(
      own.actions.includes("test") && button("Test", () => testConnection(own)),
      own.actions.includes("drop") && button("Drop…", () => askToDropSubscription(own)),
    );
  return table(subscriptions, (own) => own.name, [
    ["Subscription", (own) => subscriptionLink(own.name), "fifth whole"],
    ["Publication", (own) => own.publication, "fifth"],
    ["Target", (own) => code(own.target), "whole"],
    ["User", (own) => own.user, "tight"],
    ["Mode", (own) => own.mode, "tight"],
    ["Actions", controls, "tight"],
  ]);
}

/**
 * @param {Status} status
 * @param {Session} session
 */
export function setupView({ subscriptions }, session) {
  /** @type {import("./live.js").Fetched<{publications: Publication[]}>} */
  const answer = fetched(route("publications"), every(5));
  const blocks = loaded(answer, ({ publications }) =>
    publications.length
      ? publications.map((own) => publicationBlock(own, subscriptions))
      : empty("No publications yet", "Create one first. Then add an article to it for each table that should travel."),
  );
  const none = empty("No subscriptions to show", "Once a publication has its articles, subscribe a target to it.");
  return [
    heading("Setup", "A publication is a set of tables, its articles. A subscription sends one to a target."),
    card({ title: "Publications", aside: newPublicationButton(session) }, blocks),
    card(
      { title: "Subscriptions", aside: newSubscriptionButton(session) },
      subscriptions.length ? subscriptionList(subscriptions) : none,
    ),
  ];
}
