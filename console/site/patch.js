// Brings the page up to date by changing only what differs, so that focus, selection and scrolling survive.
// An element with `data-key` is matched only by one with the same key: a button never turns into another.

import { HANDLERS } from "./dom.js";

/** @param {Node} node */
const kindOf = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;

/**
 * @param {Element} shown
 * @param {Element} wanted Its children may be moved to `shown`.
 */
export function patch(shown, wanted) {
  const focused = document.activeElement;
  patchChildren(shown, wanted);
  // Moving an element takes the focus from it.
  const canFocus = focused instanceof HTMLElement || focused instanceof SVGElement;
  if (canFocus && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of shown.childNodes) {
    const alike = spare.get(kindOf(node)) ?? [];
    alike.push(node);
    spare.set(kindOf(node), alike);
  }
  const nodes = [...wanted.childNodes].map((node) => update(spare.get(kindOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else shown.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode | undefined} shown
 * @param {ChildNode} wanted
 */
function update(shown, wanted) {
  if (!shown) return wanted;
  if (shown instanceof Element && wanted instanceof Element) {
    // The user decides whether a <details> is open.
    for (const name of shown.getAttributeNames()) {
      if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (name !== "open" && shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    for (const name of HANDLERS) Reflect.set(shown, name, Reflect.get(wanted, name));
    patchChildren(shown, wanted);
  } else if (shown.nodeValue !== wanted.nodeValue) {
    shown.nodeValue = wanted.nodeValue;
  }
  return shown;
}
