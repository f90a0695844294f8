// An operator's day. tests/suite/console/browser.rs starts the servers, and describes them in the one argument.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { becomes, fill, hurry, launch, open, press, refreshed, shows, showsAsText, submit, visit } from "./browser.js";

const { chromium, deuce, table, target, office, branch } = JSON.parse(process.argv[2]);
const password = process.env.DEUCE_PASSWORD;
const COLUMN = "<img src=x>";
const [PUBLICATION, ARTICLE, SUBSCRIPTION, OURS, THEIRS] = ["publication", "article", "north", "ours", "theirs"].map(
  (name) => `<script>alert("${name}")</script>`,
);

function sql(site, text) {
  const options = ["--user", "adssys", "--format", "json", "-c", text];
  return execFileSync(deuce, ["sql", site.dictionary, ...options], { encoding: "utf8" });
}

const insert = (site, ...rows) =>
  sql(site, `BEGIN TRANSACTION; ${rows.map((row) => `INSERT INTO "${table}" VALUES (${row});`).join("")} COMMIT WORK;`);
const rowsAt = (site) => JSON.parse(sql(site, `SELECT * FROM "${table}" ORDER BY id`));
const region = (page, name) => page.getByRole("region", { name, exact: true });
const hasState = (page, word) => shows(page.getByRole("heading", { level: 1 }), word);

async function logIn(page) {
  await fill(page, { User: "adssys", Password: password });
  await press(page, "Log in");
  await shows(page, "Log out");
}

async function openSubscription(page) {
  await visit(page, "Overview");
  await region(page, "Subscriptions").getByRole("link", { name: SUBSCRIPTION }).click();
  await region(page, "Details").waitFor();
}

async function logsInOnlyWithThePassword(page) {
  await fill(page, { User: "adssys", Password: "wrong" });
  await page.keyboard.press("Enter");
  await page.locator(".callout.bad").waitFor();
  await logIn(page);
  await shows(page, "No subscriptions yet");
}

async function publishes(page) {
  await visit(page, "Setup");
  await press(page, "New publication");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type(PUBLICATION.slice(0, 9));
  await refreshed(page);
  await page.keyboard.type(PUBLICATION.slice(9));
  await submit(page, "Create");

  await press(region(page, PUBLICATION), "Add article");
  await page.getByRole("dialog").getByLabel("Table", { exact: true }).selectOption(table);
  await shows(page, COLUMN);
  assert.ok(await page.getByLabel("id", { exact: true }).isChecked());
  await fill(page, { "Article name": ARTICLE });
  await showsAsText(page, COLUMN);
  await submit(page, "Create");
  await showsAsText(page, PUBLICATION, ARTICLE, table);
}

async function subscribes(page) {
  insert(office, "1, 'first', 'a', 10");
  await press(page, "New subscription");
  const dialog = page.getByRole("dialog");
  await fill(dialog, { Name: SUBSCRIPTION, Target: target, User: "adssys", Password: "wrong" });
  await press(dialog, "Test connection");
  await dialog.locator(".callout.bad").waitFor();
  await fill(dialog, { Password: password });
  await press(dialog, "Test connection");
  await shows(dialog, "The target accepts this login.");
  await submit(page, "Create");
  await shows(region(page, "Details"), /^active$/);
  await hasState(page, "Current");
  await becomes(() => rowsAt(branch), [{ id: 1, [COLUMN]: "first", note: "a", price: 10 }]);
}

async function seesAClash(page) {
  await visit(page, "Overview");
  insert(branch, `2, '${THEIRS}', NULL, 20`);
  insert(office, "3, 'beside it', 'b', 30", `2, '${OURS}', '', 20`);
  await hasState(page, "is not current");
  await shows(region(page, "Sites"), /^Blocked/);
  await showsAsText(page, SUBSCRIPTION, table, "id = 2");
  await page.getByRole("link", { name: "See the blocking row" }).click();
  await showsAsText(page, SUBSCRIPTION, table, OURS, THEIRS);
  const rows = region(page, "The blocking change").locator("tbody tr");
  const cells = () => rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
  await becomes(cells, [
    ["ididentity", "2", "2"],
    [`${COLUMN}≠ differs`, OURS, THEIRS],
    ["note≠ differs", "empty", "NULL"],
    ["price", "20", "20"],
  ]);
}

async function keepsItsPlaceInTheQueue(page) {
  await visit(page, "Queue");
  await page.getByText("id = 2").click();
  await showsAsText(page, SUBSCRIPTION, table, OURS);
  await page.getByText(OURS).selectText();
  insert(office, "4, 'later', 'c', 40");
  await shows(page, "id = 4");
  const place = await page.evaluate(() => [getSelection().toString(), document.activeElement.textContent]);
  assert.deepEqual(place, [OURS, "id = 2"]);
}

async function skipsOnlyWhenConfirmed(page) {
  await openSubscription(page);
  await shows(region(page, "Details"), "A row that exists already, or is missing, blocks");
  await press(page, "Skip…");
  await shows(page.getByRole("dialog"), "any of its 2 rows");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await refreshed(page);
  await hasState(page, "Blocked");

  await press(page, "Skip…");
  await showsAsText(page, `insert in ${table}`);
  await submit(page, "Skip it");
  await shows(page, "The transaction was skipped");
  await hasState(page, "Current");
  await hasState(page, "1 skipped");
  await shows(region(page, "Activity"), /^0 rows$/);
  assert.deepEqual(
    rowsAt(branch).map((row) => row[COLUMN]),
    ["first", THEIRS, "later"],
  );
}

async function verifiesAndRepairs(page) {
  await press(page, "Verify");
  await showsAsText(page, "2 rows differ", table, "Missing at the target");
  await press(page, "Repair…");
  await submit(page, "Repair");
  await shows(region(page, "Repair"), "2 rows were put right");
  await press(page, "Verify");
  await shows(region(page, "Verify"), "No row differs");
  assert.deepEqual(rowsAt(branch), rowsAt(office));
  await page.reload();
  await shows(region(page, "Verify"), "No row differs");
}

async function readsTheLogs(page) {
  await visit(page, "Error log");
  await showsAsText(page, "repl_apply_error", "repl_skipped", SUBSCRIPTION, table);
  await visit(page, "Skipped");
  await showsAsText(page, table, "Superseded");
  assert.equal(await page.getByRole("button", { name: "Replay…" }).count(), 0);
  await press(page, "Discard…");
  await submit(page, "Discard it");
  await shows(page, "Nothing is skipped");
}

async function pausesAndResumes(page) {
  await openSubscription(page);
  await press(page, "Pause");
  await hasState(page, "Paused");
  await press(page, "Resume");
  await hasState(page, "Current");
}

async function repairsOnlyWhatItShowed(page) {
  const setTarget = (address) =>
    sql(office, `EXECUTE PROCEDURE sp_ModifySubscriptionProperty('${SUBSCRIPTION}', 'TARGET', '${address}')`);
  await press(page, "Repair…");
  const dialog = page.getByRole("dialog");
  await dialog.waitFor();
  setTarget("absent.add");
  await press(dialog, "Repair");
  await shows(dialog, "nothing was done");
  await press(dialog, "Cancel");
  setTarget(target);
}

async function neverShowsOldFiguresAsGood(page) {
  async function isStale() {
    // Both are read at one instant.
    const seen = await page.waitForFunction(
      () =>
        document.body.innerText.includes("These figures are stale") &&
        [...document.querySelectorAll("#app .good")].map(String),
    );
    assert.deepEqual(await seen.jsonValue(), []);
  }
  await visit(page, "Overview");
  await page.context().setOffline(true);
  await hurry(page);
  await isStale();
  await page.context().setOffline(false);
  await hurry(page);
  await hasState(page, `${SUBSCRIPTION} is current`);

  // A server that hangs gives no error. The clock is put forward, to spare the wait.
  await new Promise((held) => page.route("**/api/subscriptions", () => held()));
  await page.clock.setFixedTime(Date.now() + 60_000);
  await hurry(page);
  await shows(page, "has not answered for more than 10 s");
  await isStale();
}

async function findsTheOverwrittenRowAtTheTarget(page) {
  await logIn(page);
  await visit(page, "Conflicts");
  await page.getByText("id = 2").click();
  await showsAsText(page, SUBSCRIPTION, table, OURS, THEIRS);
  await press(page, "Log out");
  await page.getByLabel("Password").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
}

const JOURNEYS = [
  [
    office,
    logsInOnlyWithThePassword,
    publishes,
    subscribes,
    seesAClash,
    keepsItsPlaceInTheQueue,
    skipsOnlyWhenConfirmed,
    verifiesAndRepairs,
    readsTheLogs,
    pausesAndResumes,
    repairsOnlyWhatItShowed,
    neverShowsOldFiguresAsGood,
  ],
  [branch, findsTheOverwrittenRowAtTheTarget],
];

const browser = await launch(chromium);
const faults = [];
let page;
try {
  for (const [site, ...steps] of JOURNEYS) {
    page = await open(browser, site.console, faults);
    for (const step of steps) {
      console.log(`${step.name}, at ${process.uptime().toFixed(1)} s`);
      await step(page);
      assert.deepEqual(faults, []);
    }
    await page.close();
  }
  console.log("finished");
} catch (error) {
  console.log(`Faults: ${faults}\nThe page reads:\n${await page?.locator("body").innerText()}`);
  throw error;
} finally {
  await browser.close();
}
