// What the user must know about the collection: progress, failures, an unplugged drive.

import { confirm, toast } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { isRunning, onStatus, outage, startUpdate, status, stopUpdate } from "./status.js";
import { bytes, count, duration, facts, number } from "./words.js";

// A rescan that ends sooner is not worth a notice.
const QUIET_MILLISECONDS = 1500;

export function notices(signal) {
  const warning = h("div", { hidden: true });
  const [text, bar] = [h("span.grow"), h("progress", { "aria-label": "Indexing" })];
  // It floats, so that the pictures do not move under the pointer when it comes and goes.
  const progress = h(
    ".card.row.offer.progress",
    { hidden: true },
    text,
    bar,
    button("Stop", stopUpdate),
  );
  const away = h("p.card.outage", { role: "alert", hidden: true });
  let shown, began;

  function draw() {
    const { update } = status;
    const said = outage ? `${outage} Your marks are safe.` : "";
    if (said !== away.textContent) Object.assign(away, { textContent: said, hidden: !outage });
    if (isRunning() && !outage) {
      began ??= performance.now();
      progress.hidden =
        !update.model && status.is_indexed && performance.now() - began < QUIET_MILLISECONDS;
      text.textContent = describe(update);
      if (update.total) bar.value = update.done / update.total;
      else bar.removeAttribute("value");
    } else {
      if (began != null && update.report) announce(update);
      [began, progress.hidden] = [null, true];
    }
    const state = JSON.stringify([update.number, update.phase, status.is_present]);
    if (state !== shown) warning.hidden = !fill(warning, trouble()).firstChild;
    shown = state;
  }

  onStatus("progress", draw, signal);
  draw();
  return [warning, progress, away];
}

function describe({ phase, stage, done, total, seconds_left: left }) {
  if (phase === "stopping") return "Stopping. The finished work is kept.";
  const amount = /^Download/.test(stage) ? bytes : number;
  return facts(
    stage || "Getting ready",
    total ? `${amount(done)} of ${amount(total)}` : done && number(done),
    left && `about ${duration(left)} left`,
  );
}

function announce({ report, model }) {
  const news = facts(
    model && "The model now takes part in every search",
    report.added && count(report.added, "new picture"),
    report.adopted && `${count(report.adopted, "saved search", "saved searches")} brought along from another folder`,
    report.added && report.skipped && `${number(report.skipped)} skipped`,
    report.removed && `${number(report.removed)} no longer in the folder`,
  );
  if (news) toast(news);
}

const notice = (text, ...actions) =>
  h(".card.row.offer.warning", { role: "status" }, h("p.grow", text), actions);

function trouble() {
  const { update } = status;
  const again = button("Look again", () => startUpdate());
  const kept = "Nothing was removed: thumbnails, searches and marks still work.";
  if (!status.is_present)
    return notice(`The folder ${status.name} is not there. Is its drive unplugged? ${kept}`, again);
  const held = update.is_root_empty ? status.pictures : update.report?.held;
  if (held) {
    const pictures = count(held, "picture");
    const prune = () =>
      confirm(
        "Remove them from the index?",
        `Do this only if the ${pictures} were deleted or moved away on purpose. No file is touched, and your marks stay.`,
        `Remove ${pictures}`,
        () => startUpdate({ prune: true }),
      );
    const text = `A folder with ${pictures} suddenly holds none of them. Is its drive unplugged, or another in its place? ${kept}`;
    return notice(text, again, !status.is_shared && button("Remove them…", prune));
  }
  if (update.error)
    return notice(
      update.error,
      button("Try again", () => startUpdate({ model: update.model })),
    );
  if (update.phase === "stopped") {
    return notice(
      "Indexing was stopped. The finished work is kept.",
      button("Go on", () => startUpdate({ model: update.model })),
    );
  }
}
