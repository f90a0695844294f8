// Forms and dialogs. They stand outside what a refresh redraws, so nothing that is typed is lost.

import { h } from "./dom.js";
import { messageOf } from "./format.js";
import { notify } from "./notices.js";
import { button, buttonRow, callout } from "./widgets.js";

/** @import { Attributes, Child } from "./dom.js" */

let fieldCount = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  const id = (control.id = `field-${++fieldCount}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const help = hint && h("small", { id: `${id}-hint` }, hint);
  return h("div", { class: "field" }, h("label", { for: id }, label), control, help);
}

/** @param {Attributes} [attributes] */
export const input = (attributes) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @param {(string | [value: string, label: string])[]} choices */
export function select(choices) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  const options = pairs.map(([value, label]) => h("option", { value }, label));
  return h("select", {}, options);
}

/**
 * @param {string} text
 * @param {boolean} checked
 */
export function checkbox(text, checked = false) {
  const box = h("input", { type: "checkbox", checked });
  return { box, label: h("label", { class: "check" }, box, h("span", {}, text)) };
}

/**
 * Runs one piece of work at a time, and shows its outcome in place.
 * @param {HTMLElement} outcome
 * @param {() => Promise<unknown>} work May give a text that reports success.
 */
export async function attempt(outcome, work) {
  if (outcome.ariaBusy) return;
  outcome.ariaBusy = "true";
  outcome.replaceChildren(callout("busy", "Working…"));
  try {
    const result = await work();
    outcome.replaceChildren(typeof result === "string" ? callout("good", result) : "");
  } catch (error) {
    outcome.replaceChildren(callout("bad", messageOf(error)));
    outcome.scrollIntoView({ block: "nearest" });
  }
  outcome.ariaBusy = null;
}

/**
 * @param {HTMLElement} outcome
 * @param {() => Promise<unknown>} work
 * @param {Child[]} content
 */
export function form(outcome, work, ...content) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    return attempt(outcome, work);
  };
  return h("form", { onsubmit }, ...content);
}

export const outcomeArea = () => h("div", { class: "outcome", role: "alert" });

/**
 * The dialog closes when `submit` succeeds, and otherwise stays with the reason.
 * @param {object} plan
 * @param {string} plan.title
 * @param {string} plan.verb The label of the button that submits it.
 * @param {() => Promise<unknown>} plan.submit
 * @param {boolean} [plan.discards] Cancel then has the focus, so that a stray Enter loses nothing.
 * @param {[label: string, work: () => Promise<string>]} [plan.trial] Changes nothing, and leaves the dialog open.
 * @param {Child[]} content
 */
export function openDialog({ title, verb, submit, discards = false, trial }, ...content) {
  const outcome = outcomeArea();
  const buttons = buttonRow(
    trial && button(trial[0], () => attempt(outcome, trial[1]), { class: "apart" }),
    button("Cancel", () => dialog.close(), { autofocus: discards }),
    h("button", { class: discards ? "danger" : "primary" }, verb),
  );
  async function finish() {
    try {
      await submit();
    } catch (error) {
      // Closing the dialog does not stop the request, and its failure must be seen.
      if (!dialog.open) notify("bad", messageOf(error));
      throw error;
    }
    dialog.close();
  }
  const body = form(outcome, finish, h("h2", {}, title), ...content, outcome, buttons);
  const dialog = h("dialog", { "aria-label": title }, body);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}
