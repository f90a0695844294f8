// Starts the console, and redraws it when the address or the figures change.

import { currentToken, forgetToken, request, route, sessionEvents } from "./api.js";
import { h } from "./dom.js";
import { frame, pageTitle } from "./frame.js";
import { forgetAll, forgetFetched, poll, watch } from "./live.js";
import { loginPage } from "./login.js";
import { clearNotices } from "./notices.js";
import { patch } from "./patch.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {Session | null} */
let session = null;

function redraw() {
  if (!session) return;
  patch(app, h("div", {}, frame(session, logOut)));
  document.title = pageTitle(session);
}

/** @param {Session} begun */
function enter(begun) {
  session = begun;
  forgetAll();
  app.replaceChildren();
  redraw();
  poll();
}

/** @param {string} [reason] */
async function leave(reason) {
  session = null;
  forgetToken();
  clearNotices();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.title = "Log in · Deuce";
  app.replaceChildren();
  app.replaceChildren(await loginPage(enter, reason));
  [...app.querySelectorAll("input")].find(({ value }) => !value)?.focus();
}

function logOut() {
  // The token is forgotten whatever the server says.
  request("POST", route("logout")).catch(() => {});
  leave();
}

sessionEvents.addEventListener("expired", () => session && leave("The session has ended. Log in again."));
addEventListener("resize", redraw);
addEventListener("hashchange", () => {
  forgetFetched();
  redraw();
  app.querySelector("main")?.focus({ preventScroll: true });
  scrollTo(0, 0);
});
watch(redraw);

if (currentToken()) request("GET", route("session")).then(enter, () => leave());
else leave();
