// Chromium, kept off the network, and pages that record whatever must never happen.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";

/** How long to wait for what should take a moment. It is generous, because machines are shared. */
const PATIENCE_MS = 120_000;

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export const launch = (executablePath) => chromium.launch({ executablePath, args: OFFLINE, timeout: PATIENCE_MS });

/** Adds to `faults` each script error, breach of the page's policy, alert, missing file and foreign request. */
export async function open(browser, address, faults) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("dialog", (alert) => faults.push(`alert: ${alert.message()}`) && alert.dismiss());
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(address).origin) faults.push(`request to ${request.url()}`);
  });
  page.on("response", (response) => {
    const isFile = response.request().resourceType() !== "fetch";
    if (response.status() >= (isFile ? 400 : 500)) faults.push(`${response.status()} for ${response.url()}`);
  });
  await page.goto(address);
  return page;
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).first().click();

export const visit = (page, name) => page.getByRole("navigation", { name: "Views" }).getByText(name).click();

export const shows = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export async function becomes(read, expected) {
  const deadline = Date.now() + PATIENCE_MS;
  let value;
  while (!isDeepStrictEqual((value = await read()), expected) && Date.now() < deadline) await setTimeout(100);
  assert.deepEqual(value, expected);
}

export async function fill(scope, values) {
  for (const [label, value] of Object.entries(values)) await scope.getByLabel(label, { exact: true }).fill(value);
}

/** Presses a dialog's button, and waits until it has closed. */
export async function submit(page, verb) {
  await press(page.getByRole("dialog"), verb);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

/** Spares the wait for the next poll, since the page polls at once when it is shown again. */
export const hurry = (page) => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

/** Waits until the page has been redrawn after a poll. */
export async function refreshed(page) {
  for (let polls = 0; polls < 2; polls++)
    await Promise.all([page.waitForResponse("**/api/subscriptions"), hurry(page)]);
}

/** Each of `texts` can be read, nothing was made of its markup, and the page fits a telephone. */
export async function showsAsText(page, ...texts) {
  for (const text of texts) await shows(page, text);
  assert.equal(await page.locator("body script, main img, dialog img").count(), 0);
  const wide = page.viewportSize();
  await page.setViewportSize({ width: 390, height: 800 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  await page.setViewportSize(wide);
}
