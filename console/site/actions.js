// What the operator can do to a subscription. Whatever discards or overwrites something asks first.

import { request, route } from "./api.js";
import { h } from "./dom.js";
import { messageOf, plural } from "./format.js";
import { checkbox, openDialog } from "./forms.js";
import { edit } from "./live.js";
import { notify } from "./notices.js";
import { address } from "./places.js";
import { identityText } from "./rows.js";
import { callout, code, facts } from "./widgets.js";

/**
 * @param {() => Promise<unknown>} work
 * @param {string} [success]
 */
export async function perform(work, success) {
  try {
    await work();
    if (success) notify("good", success);
  } catch (error) {
    notify("bad", messageOf(error));
  }
}

/**
 * Leads to the subscription's page, which shows the job.
 * @param {string} name
 * @param {(string | number)[]} segments
 * @param {object} [body]
 */
async function startJob(name, segments, body) {
  await edit("POST", route("subscriptions", name, ...segments), body);
  location.hash = address("subscription", { name });
  scrollTo(0, 0);
}

/** @param {Subscription} own */
export const pause = ({ name }) =>
  perform(() => edit("POST", route("subscriptions", name, "pause")), `${name} is paused, and keeps its backlog.`);

/** @param {Subscription} own */
export const resume = ({ name }) =>
  perform(() => edit("POST", route("subscriptions", name, "resume")), `${name} is resumed.`);

/** @param {Subscription} own */
export const retry = ({ name }) => perform(() => startJob(name, ["retry"]));

/** @param {Subscription} own */
export const verify = ({ name }) => perform(() => startJob(name, ["verify"]));

/** @param {Subscription} own */
export function testConnection({ name }) {
  notify("busy", `Connecting to the target of ${name}…`);
  return perform(
    () => request("POST", route("subscriptions", name, "test")),
    `The target of ${name} accepts the login.`,
  );
}

/**
 * @param {Subscription} own
 * @param {Blocking} blocking
 */
export function askToSkip({ name, revision }, { lsn, row_count, change }) {
  const submit = () => startJob(name, ["skip"], { lsn, revision, confirm: true });
  const what = row_count === 1 ? "its 1 row" : `any of its ${plural(row_count, "row")}`;
  openDialog(
    { title: `Skip the transaction that ends at LSN ${lsn}?`, verb: "Skip it", submit, discards: true },
    h("p", {}, `The target of ${name} will not get ${what}, and will differ from the source.`),
    facts([
      ["Blocking change", `${change.operation} in ${change.table}`],
      ["Row", code(identityText(change.identity))],
    ]),
    h("p", {}, "The transaction is kept under Skipped, where you can replay or discard it."),
  );
}

const KEPT = "A dictionary in MIRROR mode keeps the old rows in its conflict log. Other targets do not.";

/**
 * A copy of a dictionary writes to its original's target only with the box checked.
 * @param {Subscription} own
 */
function takeOver({ is_copy }) {
  const { box, label } = checkbox("The original is out of use for good");
  box.required = true;
  const text =
    "This takes the target from the original, whose subscription then stops. In a trial copy, drop the subscription instead.";
  return { box, warning: is_copy && callout("bad", "This dictionary is a copy", h("p", {}, text), label) };
}

/** @param {Subscription} own */
export function askToRepair(own) {
  const { name, target, revision } = own;
  const copy = takeOver(own);
  const extras = checkbox("Delete them even if other sites or articles feed this target");
  const submit = () =>
    startJob(name, ["repair"], { revision, confirm: true, delete: extras.box.checked, take_over: copy.box.checked });
  openDialog(
    { title: `Repair the target of ${name}?`, verb: "Repair", submit, discards: true },
    copy.warning,
    h("p", {}, "At ", code(target), ", missing rows are inserted and rows that differ are overwritten."),
    h("p", {}, h("strong", {}, "Rows that only the target has are deleted.")),
    extras.label,
    h("p", {}, KEPT, " Verify lists these rows, and changes nothing."),
  );
}

/** @param {Subscription} own */
export function askForSnapshot(own) {
  const { name, target, revision } = own;
  const copy = takeOver(own);
  const extras = checkbox("Delete the rows that only the target has");
  const submit = () =>
    startJob(name, ["snapshot"], { revision, confirm: true, delete: extras.box.checked, take_over: copy.box.checked });
  // Its state may change while the dialog is open.
  const resync = "If it needs a resync or a repair is unfinished, they may be deleted even without this.";
  openDialog(
    { title: `Send every row to ${name}?`, verb: "Start the snapshot", submit, discards: true },
    copy.warning,
    h("p", {}, "At ", code(target), ", missing tables, indexes and rows are created. Writers carry on meanwhile."),
    h("p", {}, h("strong", {}, "Rows that differ are overwritten.")),
    extras.label,
    h("p", {}, resync),
    h("p", {}, KEPT),
  );
}

/**
 * @param {Subscription} own
 * @param {Skipped} skipped
 */
export function askToReplay(own, { lsn }) {
  const { name, revision } = own;
  const copy = takeOver(own);
  const submit = () => startJob(name, ["skipped", lsn, "replay"], { revision, take_over: copy.box.checked });
  openDialog(
    { title: `Replay the transaction that ends at LSN ${lsn}?`, verb: "Replay", submit, discards: true },
    copy.warning,
    h("p", {}, `It is applied to the target of ${name} now, and writes its old values over whatever came since.`),
    h("p", {}, "If its rows have changed at the source since, repair instead."),
    h("p", {}, "If it fails, it is still kept."),
  );
}

/**
 * @param {Subscription} own
 * @param {Skipped} skipped
 */
export function askToDiscard({ name, revision }, { lsn, cause, is_superseded }) {
  const loss = is_superseded
    ? "A later repair or snapshot has superseded it, so only the record of it goes."
    : `It can never be replayed. The target of ${name} lacks its changes until a repair.`;
  const submit = () => edit("DELETE", route("subscriptions", name, "skipped", lsn), { revision, confirm: true });
  openDialog(
    { title: `Discard the transaction that ends at LSN ${lsn}?`, verb: "Discard it", submit, discards: true },
    h("p", {}, loss),
    facts([["It was skipped because of", code(cause)]]),
  );
}
