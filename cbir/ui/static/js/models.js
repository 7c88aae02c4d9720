// Offer, add and drop the pretrained models.

import { remove } from "./api.js";
import { confirm } from "./dialogs.js";
import { button, h } from "./dom.js";
import { isRunning, models, onStatus, reloadStatus, startUpdate, status } from "./status.js";
import { bytes, duration, facts } from "./words.js";

const DISMISSED = "cbir-offer-dismissed";

const cost = (model) =>
  facts(
    model.download_bytes ? `${bytes(model.download_bytes)} download` : "downloaded",
    `about ${duration(model.seconds)} to index`,
  );

const canAdd = (model) => model.state !== "added" && !(status.is_shared && model.download_bytes);

const add = (model) => () => startUpdate({ model: model.name });

/** For the start screen, until a model is added or the offer is declined. */
export function modelOffer() {
  const offered = models.filter(canAdd);
  const hasOne = models.some((each) => each.state === "added");
  if (hasOne || !offered.length || !status.pictures || localStorage.getItem(DISMISSED)) return null;
  function dismiss() {
    localStorage.setItem(DISMISSED, "yes");
    element.remove();
  }
  function choice(model) {
    const control = button(model.title, add(model), {
      kind: "tall",
      "aria-label": facts(model.title, cost(model)),
    });
    control.append(h("span.faint.small", cost(model)));
    return control;
  }
  const element = h(
    ".card.row.offer",
    { role: "group", "aria-label": "Models" },
    h(
      "p.grow",
      h("strong", "Searches go by colour and texture. "),
      "A model adds what a picture shows. It runs on this computer.",
    ),
    offered.map(choice),
    button("Not now. The offer stays under Library", dismiss, { kind: "quiet bare", icon: "no" }),
  );
  return element;
}

/** For a search, while the collection has no model. */
export function lookOnlyNotice(signal) {
  const hasOne = () => models.some((each) => each.state === "added");
  if (hasOne()) return null;
  const smallest = models.find(canAdd);
  const offer = smallest && button("Add a model", add(smallest), { kind: "small", title: cost(smallest) });
  const element = h(
    ".stack.tight.look-only",
    h("p.faint.small", "This compares only colour and texture. To find things in a scene, it needs a model."),
    offer && h(".row", offer, h("span.faint.small", facts(smallest.name, cost(smallest)))),
  );
  function follow() {
    if (offer) offer.disabled = isRunning();
    element.hidden = hasOne();
  }
  onStatus("progress", follow, signal);
  onStatus("contents", follow, signal);
  return element;
}

export function modelRow(model) {
  const drop = () =>
    confirm(
      `Drop ${model.name}?`,
      "Marks and saved searches stay. Adding it again means indexing again.",
      "Drop it",
      async () => {
        await remove(`/api/models/${model.name}`);
        await reloadStatus();
      },
    );
  return h(
    "li",
    { "aria-label": model.name },
    h(
      ".grow",
      h("h3", model.title),
      h("p.faint", facts(model.name, model.state === "added" ? "in use" : cost(model))),
    ),
    canAdd(model) &&
      button(model.state === "begun" ? "Go on" : "Add", add(model), { kind: "primary" }),
    model.state !== "absent" && !status.is_shared && button("Drop", drop),
  );
}
