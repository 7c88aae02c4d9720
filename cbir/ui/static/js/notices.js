// What the user must know about the collection: progress, failures, an unplugged drive.

import { confirm, toast } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { showSkipped } from "./skipped.js";
import { isRunning, onStatus, startUpdate, status, stopUpdate } from "./status.js";
import { bytes, count, duration, facts, number } from "./words.js";

// A rescan that ends sooner is not worth moving the pictures for.
const QUIET_MILLISECONDS = 1500;

export function notices(signal) {
  const element = h(".stack", { hidden: true });
  const [text, bar] = [h("span.grow"), h("progress", { "aria-label": "Indexing" })];
  const progress = h(".card.row.offer", { role: "status" }, text, bar, button("Stop", stopUpdate));
  let shown, began, wasAnnounced;

  function draw() {
    const { update } = status;
    if (isRunning()) {
      began ??= performance.now();
      if (!update.model && status.is_indexed && performance.now() - began < QUIET_MILLISECONDS) return;
      text.textContent = describe(update);
      if (update.total) bar.value = update.done / update.total;
      else bar.removeAttribute("value");
      return put("progress", () => progress);
    }
    if (began != null && update.report) wasAnnounced = announce(update);
    began = null;
    put(JSON.stringify([update.number, update.phase, status.is_present]), () => trouble() || (wasAnnounced && skipped()));
  }

  function put(key, make) {
    if (key !== shown) element.hidden = !fill(element, make()).firstChild;
    shown = key;
  }

  onStatus("progress", draw, signal);
  draw();
  return element;
}

function describe({ phase, stage, done, total, seconds_left: left }) {
  if (phase === "stopping") return "Stopping. The finished work is kept.";
  const amount = /^Download/.test(stage) ? bytes : number;
  return facts(
    stage || "Starting",
    total ? `${amount(done)} of ${amount(total)}` : done && number(done),
    left && `about ${duration(left)} left`,
  );
}

/** Say what an update changed, and whether it added anything. */
function announce({ report, model }) {
  const news = facts(
    model && "The model now takes part in every search",
    report.added && count(report.added, "new picture"),
    report.removed && `${number(report.removed)} no longer in the folder`,
  );
  if (news) toast(news);
  return report.added > 0;
}

const notice = (text, ...actions) => h(".card.row.offer.warning", { role: "status" }, h("p.grow", text), actions);

const skipped = () =>
  status.skipped && notice(`${count(status.skipped, "file")} could not be indexed.`, button("See why", showSkipped));

function trouble() {
  const { update } = status;
  const again = button("Look again", () => startUpdate());
  const kept = "Nothing was removed: thumbnails, searches and marks still work.";
  if (!status.is_present) return notice(`The folder ${status.name} is not there. Is its drive unplugged? ${kept}`, again);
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
    const text = `A folder with ${pictures} is suddenly empty. Is its drive unplugged? ${kept}`;
    return notice(text, again, !status.is_shared && button("Remove them…", prune));
  }
  if (update.error) return notice(update.error, button("Try again", () => startUpdate({ model: update.model })));
  if (update.phase === "stopped") {
    return notice("Indexing was stopped. The finished work is kept.", button("Go on", () => startUpdate({ model: update.model })));
  }
}
