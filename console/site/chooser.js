// For the views that show one subscription at a time.

import { h } from "./dom.js";
import { address, here } from "./places.js";

/**
 * The one that the address names, or else the one with the most. That choice goes into the address, so that it holds.
 * @param {Subscription[]} subscriptions
 * @param {(own: Subscription) => number} amount
 */
export function chosen(subscriptions, amount) {
  const { view, parameters } = here();
  const named = subscriptions.find(({ name }) => name === parameters.get("name"));
  const own = named ?? subscriptions.toSorted((a, b) => amount(b) - amount(a)).at(0);
  if (own && !named) history.replaceState(null, "", address(view, { name: own.name }));
  return own;
}

/**
 * @param {Subscription[]} subscriptions
 * @param {Subscription} own
 */
export function chooser(subscriptions, own) {
  /** @param {Event} event */
  const onchange = ({ target }) => {
    if (target instanceof HTMLSelectElement) location.hash = address(here().view, { name: target.value });
  };
  const options = subscriptions.map(({ name }) =>
    h("option", { value: name, "data-key": name, selected: name === own.name }, name),
  );
  return h("label", { class: "chooser" }, "Subscription", h("select", { onchange }, options));
}
