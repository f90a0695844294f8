// The login page.

import { keepToken, request, route } from "./api.js";
import { h } from "./dom.js";
import { messageOf } from "./format.js";
import { field, form, input, outcomeArea } from "./forms.js";
import { brand } from "./frame.js";
import { button, callout, panel } from "./widgets.js";

/** @param {Node} content */
const page = (content) => h("main", { class: "login" }, brand(), content);

/** @param {string} problem */
const deadEnd = (problem) =>
  page(
    callout(
      "bad",
      problem,
      h(
        "p",
        {},
        button("Try again", () => location.reload()),
      ),
    ),
  );

/**
 * @param {(session: Session) => void} enter
 * @param {string} [reason] Why the user is here.
 */
export async function loginPage(enter, reason) {
  /** @type {string[]} */
  let dictionaries;
  try {
    ({ dictionaries } = await request("GET", route()));
  } catch (error) {
    return deadEnd(messageOf(error));
  }

  // Off loopback the list is partial, so it only suggests.
  const options = dictionaries.map((value) => h("option", { value }));
  const dictionary = input({
    required: true,
    list: "dictionaries",
    value: dictionaries.length === 1 && dictionaries[0],
  });
  const user = input({ required: true, autocomplete: "username" });
  const password = input({ type: "password", autocomplete: "current-password" });
  const outcome = outcomeArea();
  if (reason) outcome.append(callout("warn", reason));

  async function logIn() {
    const login = { dictionary: dictionary.value, user: user.value, password: password.value };
    const { token, ...session } = await request("POST", route("login"), login);
    keepToken(token);
    enter(session);
  }

  const fields = [
    field("Dictionary", dictionary, dictionaries.length > 1 && `Such as ${dictionaries.slice(0, 3).join(", ")}.`),
    h("datalist", { id: "dictionaries" }, options),
    field("User", user, "A user of the dictionary. Its administrator is ADSSYS."),
    field("Password", password),
  ];
  const submit = h("button", { class: "primary" }, "Log in");
  return page(panel(form(outcome, logIn, h("h1", {}, "Replication console"), fields, outcome, submit)));
}
