// The Library view: the folder, its models and its skipped files.

import { button, fill, h } from "./dom.js";
import { openFolder } from "./folders.js";
import { modelRow } from "./models.js";
import { otherFiles, skippedList } from "./skipped.js";
import { isAddingModel, isRunning, models, onStatus, startUpdate, status } from "./status.js";
import { count, facts, number } from "./words.js";

const NO_RUNTIME = "Models cannot run on this computer with this Python. Start cbir with Python 3.13.";

function lastScan() {
  const { report } = status.update;
  if (isAddingModel()) return `Adding ${status.update.model}…`;
  if (isRunning() || !report) return isRunning() ? "Scanning…" : "";
  const changes = ["added", "changed", "moved", "removed"].map(
    (kind) => report[kind] && `${number(report[kind])} ${kind}`,
  );
  return `Last scan: ${facts(...changes) || "nothing new"}`;
}

export function show(element, _, signal) {
  const scan = h("p.faint", { role: "status" });

  async function draw() {
    const retry = button("Try them again", () => startUpdate({ retry: true }));
    const fetch =
      status.in_cloud > 0 &&
      !status.is_shared &&
      button(`Download ${count(status.in_cloud, "file")} from the cloud`, () => startUpdate({ download: true }));
    const skipped = status.skipped && [
      h(".heading", h("h2", count(status.skipped, "skipped file")), h(".row", retry, fetch)),
      await skippedList(),
    ];
    const actions = [
      button("Rescan", () => startUpdate(), { icon: "refresh" }),
      !status.is_shared && button("Open a folder", openFolder, { icon: "folder" }),
    ];
    const about =
      "A model is downloaded once, from huggingface.co. Your pictures never leave this computer, and you can search while it works.";
    const sections = [
      [
        h(".heading", h("h1", status.name), h(".row", actions)),
        h(".stack.tight", h("p", facts(count(status.pictures, "picture"), status.folder)), scan),
      ],
      [h("h2", "Models"), h("p.faint", models.length ? about : NO_RUNTIME), h("ul.list", models.map(modelRow))],
      skipped,
      ...(await otherFiles()),
    ];
    fill(
      element,
      h(
        ".stack.loose.column",
        sections.map((each) => each && h("section.stack", each)),
      ),
    );
  }

  function follow() {
    scan.textContent = lastScan();
    element.classList.toggle("adding", isAddingModel());
  }

  follow();
  onStatus("progress", follow, signal);
  onStatus("contents", draw, signal);
  return draw();
}
