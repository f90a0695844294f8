// The forms that create publications, articles and subscriptions.

import { perform } from "./actions.js";
import { request, route } from "./api.js";
import { h } from "./dom.js";
import { messageOf } from "./format.js";
import { checkbox, field, input, openDialog, select } from "./forms.js";
import { edit } from "./live.js";
import { address } from "./places.js";
import { button, code } from "./widgets.js";

const NAME = { required: true, maxlength: 200 };

/** @type {[string, string][]} */
const MODES = [
  ["MIRROR", "MIRROR: a copy of each table"],
  ["COALESCE", "COALESCE: a copy, by net changes"],
  ["HISTORY", "HISTORY: every version of every row"],
  ["LOG_ONLY", "LOG_ONLY: an audit log alone"],
];

/** @param {HTMLElement[]} fields */
const pair = (...fields) => h("div", { class: "pair" }, fields);

/** @param {HTMLInputElement} control */
const optional = (control) => control.value.trim() || undefined;

function newPublication() {
  const [name, comment] = [input(NAME), input()];
  const submit = () => edit("POST", route("publications"), { name: name.value.trim(), comment: optional(comment) });
  const plan = { title: "New publication", verb: "Create", submit };
  openDialog(plan, field("Name", name), field("Comment", comment, "Optional."));
}

/**
 * Offers the columns of whichever table is chosen.
 * @param {HTMLSelectElement} table
 */
function identityChoice(table) {
  const [choices, hint] = [h("div", { class: "choices" }), h("small")];
  /** @type {[name: string, box: HTMLInputElement][]} */
  let boxes = [];
  /** @param {Table} described */
  function offer({ columns, identity, identity_from }) {
    const fit = columns.filter((column) => column.may_identify).map(({ name }) => name);
    // The suggested columns come first, since they must keep the order of their index.
    const checks = [...new Set([...(identity ?? []), ...fit])].map((name) => ({
      name,
      ...checkbox(name, identity?.includes(name)),
    }));
    boxes = checks.map(({ name, box }) => [name, box]);
    choices.replaceChildren(...checks.map(({ label }) => label));
    const origin = identity ? `Suggested by ${identity_from}.` : "This table has no key to suggest.";
    hint.textContent = `The columns that together tell each row from all others. ${origin}`;
  }
  async function load() {
    const name = table.value;
    boxes = [];
    choices.replaceChildren();
    hint.textContent = "Loading…";
    try {
      const described = await request("GET", route("tables", name));
      if (name === table.value) offer(described);
    } catch (error) {
      if (name === table.value) hint.textContent = messageOf(error);
    }
  }
  table.onchange = load;
  load();
  return {
    element: h("fieldset", {}, h("legend", {}, "Identity"), choices, hint),
    columns: () => boxes.filter(([, box]) => box.checked).map(([name]) => name),
  };
}

/** @param {Publication} publication */
async function newArticle(publication) {
  /** @type {{tables: {name: string}[]}} */
  const { tables } = await request("GET", route("tables"));
  if (!tables.length) throw new Error("The dictionary has no tables that you may see. Add them to it first.");
  const table = select(tables.map(({ name }) => name));
  table.value = (tables.find(({ name }) => publication.articles.every((own) => own.table !== name)) ?? tables[0]).name;
  const identity = identityChoice(table);
  const [name, targetTable, filter] = [input({ maxlength: NAME.maxlength }), input(), input()];
  async function submit() {
    if (!identity.columns().length) throw new Error("Choose the columns of the identity.");
    await edit("POST", route("publications", publication.name, "articles"), {
      table: table.value,
      identity: identity.columns(),
      name: optional(name),
      target_table: optional(targetTable),
      filter: optional(filter),
    });
  }
  const same = "Optional. The table's own by default.";
  openDialog(
    { title: `New article of ${publication.name}`, verb: "Create", submit },
    field("Table", table, "Targets that are subscribed already get its present rows only by a snapshot."),
    identity.element,
    pair(field("Article name", name, same), field("Name at the target", targetTable, same)),
    field("Filter", filter, ["Optional. Only rows for which it holds are sent, such as ", code("region = 'N'"), "."]),
  );
}

async function newSubscription() {
  /** @type {{publications: Publication[]}} */
  const { publications } = await request("GET", route("publications"));
  if (!publications.length) throw new Error("A subscription needs a publication. Create one first, under Setup.");
  const publication = select(publications.map(({ name }) => name));
  const [name, target, user, mode] = [input(NAME), input({ required: true }), input(), select(MODES)];
  const password = input({ type: "password", autocomplete: "new-password" });
  const snapshot = checkbox("Send the present rows first. This overwrites the target's rows that differ.", true);
  const login = () => ({ target: target.value.trim(), user: optional(user), password: password.value || undefined });

  async function test() {
    if (!login().target) throw new Error("Give the target's address.");
    await request("POST", route("test-connection"), login());
    return "The target accepts this login.";
  }
  async function submit() {
    const terms = { publication: publication.value, mode: mode.value, snapshot: snapshot.box.checked };
    const created = await edit("POST", route("subscriptions"), { name: name.value.trim(), ...terms, ...login() });
    location.hash = address("subscription", { name: created.name });
  }
  const examples = [code("tls://host/sales.add"), ", ", code("postgresql://host/database"), " or the path of a .add"];
  openDialog(
    { title: "New subscription", verb: "Create", submit, trial: ["Test connection", test] },
    pair(field("Name", name), field("Publication", publication)),
    field("Target", target, ["Such as ", examples, "."]),
    pair(field("User", user, "At the target, if it needs a login."), field("Password", password)),
    field("Mode", mode),
    snapshot.label,
  );
}

/** @param {Session} session */
export const newPublicationButton = (session) =>
  session.may_create_publication && button("New publication", newPublication);

/** @param {Publication} publication */
export const newArticleButton = (publication) => button("Add article", () => perform(() => newArticle(publication)));

/** @param {Session} session */
export const newSubscriptionButton = (session) =>
  session.may_create_subscription && button("New subscription", () => perform(newSubscription));
