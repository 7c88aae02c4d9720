// The collection's status, kept current while it is being indexed.

import { get, post, remove } from "./api.js";
import { dismissToast, toast } from "./dialogs.js";
import { button } from "./dom.js";

const BUSY_PAUSE = 400;
const IDLE_PAUSE = 3000;

const changes = new EventTarget();
let hasRescanned = false;
let wake = () => {};

export let status;
export let models;
// Why the server cannot be used, while that is so.
export let outage = null;

export const isRunning = () => ["running", "stopping"].includes(status.update.phase);

export const isAddingModel = () => isRunning() && Boolean(status.update.model);

export const hasWords = () => models.some((each) => each.has_text && each.state === "added");

/** "progress" comes with each step of an update, and "contents" when one has changed something. */
export const onStatus = (kind, listener, signal) =>
  changes.addEventListener(kind, listener, { signal });

export async function reloadStatus() {
  const summary = () => JSON.stringify([{ ...status, update: null }, models]);
  const before = summary();
  [status, models] = await Promise.all([get("/api/status"), get("/api/models")]);
  const { report } = status.update;
  changes.dispatchEvent(new Event("progress"));
  if (
    summary() !== before ||
    report?.added ||
    report?.changed ||
    report?.moved ||
    report?.removed
  ) {
    changes.dispatchEvent(new Event("contents"));
  }
}

/** A plain rescan may be running unasked, so any other request waits for its end. */
export async function startUpdate(options = {}) {
  const mustWait = () =>
    Object.values(options).some(Boolean) && isRunning() && !status.update.model;
  if (mustWait()) toast("That starts as soon as this scan has finished.");
  while (mustWait())
    await new Promise((resolve) => changes.addEventListener("progress", resolve, { once: true }));
  took(await post("/api/update", options));
  wake();
}

/** The button for a refusal that an update puts right, if this user may start that. */
export function fixButton({ fix }, then) {
  const needsDownload = models?.find(({ name }) => name === fix?.update.model)?.download_bytes;
  if (!fix || (status.is_shared && needsDownload)) return null;
  return button(fix.label, () => startUpdate(fix.update).then(then), { kind: "small" });
}

export const stopUpdate = async () => took(await remove("/api/update"));

/** Read the status, rescan once for each opening of the page, and follow updates until `signal`. */
export async function follow(signal) {
  await reloadStatus();
  // What the user stopped stays stopped until they ask.
  if (!hasRescanned && !isRunning() && status.is_present && status.update.phase !== "stopped")
    startUpdate();
  hasRescanned = true;
  poll(signal);
}

async function poll(signal) {
  while (!signal.aborted) {
    await new Promise((resolve) =>
      setTimeout((wake = resolve), isRunning() ? BUSY_PAUSE : IDLE_PAUSE),
    );
    if (!document.hidden) await get("/api/update").then(took).catch(missed);
  }
}

function missed(error) {
  outage = [0, 401].includes(error.status) ? error.message : null;
  changes.dispatchEvent(new Event("progress"));
}

function took(update) {
  if (outage) dismissToast();
  outage = null;
  const isNews = update.number !== status.update.number || update.phase !== status.update.phase;
  if (isNews && !["running", "stopping"].includes(update.phase)) return reloadStatus();
  status.update = update;
  changes.dispatchEvent(new Event("progress"));
}
