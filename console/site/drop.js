// Dropping publications, articles and subscriptions, after saying what goes with them.

import { route } from "./api.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { openDialog } from "./forms.js";
import { edit } from "./live.js";

/**
 * @param {string} what
 * @param {string[]} segments
 * @param {string} loss
 * @param {string} rest
 * @param {string} [revision] Of a subscription, as it is shown.
 */
function askToDrop(what, segments, loss, rest, revision) {
  const submit = () => edit("DELETE", route(...segments), { revision, confirm: true });
  const plan = { title: `Drop the ${what}?`, verb: "Drop it", submit, discards: true };
  openDialog(plan, h("p", {}, h("strong", {}, loss)), h("p", {}, rest));
}

/** @param {Publication} publication */
export const askToDropPublication = ({ name, articles }) =>
  askToDrop(
    `publication ${name}`,
    ["publications", name],
    `It goes with its ${plural(articles.length, "article")}.`,
    "The tables stay as they are.",
  );

/**
 * @param {string} publication
 * @param {Article} article
 * @param {Subscription[]} subscriptions Those of the publication.
 */
export const askToDropArticle = (publication, { name, table }, subscriptions) =>
  askToDrop(
    `article ${name}`,
    ["publications", publication, "articles", name],
    `Its waiting changes to ${table} are discarded, and no more are sent.`,
    `This affects ${plural(subscriptions.length, "subscription")}. The table stays as it is, here and at the targets.`,
  );

/** @param {Subscription} subscription */
export const askToDropSubscription = ({ name, pending, skipped, revision }) =>
  askToDrop(
    `subscription ${name}`,
    ["subscriptions", name],
    `Its backlog, now ${plural(pending, "row")}, is discarded.` +
      (skipped ? ` Its ${plural(skipped, "skipped transaction")} can no longer be replayed.` : ""),
    "The target keeps the rows that it has, and gets no more.",
    revision,
  );
