// Which kind of similar counts, and the parts of the method.

import { dialog, form, submitButton } from "./dialogs.js";
import { button, checkbox, field, h, select } from "./dom.js";
import { plainChoices, plainName } from "./names.js";
import { models } from "./status.js";
import { facts, percent } from "./words.js";

const KINDS = { color: "colour", texture: "texture", subject: "subject" };
const PARTS = { ranker: "First ranking", learner: "Learner", selector: "Choice of questions" };

const describe = (shares) =>
  facts(...shares.map(([kind, share]) => `${KINDS[kind] ?? kind} ${percent(share)}`));

export function mixButton(search) {
  const { mix, options } = search.state;
  const shares = Object.entries(mix).filter(([, share]) => share >= 0.005);
  const label = `${options.mix ? "Pinned" : "Similar by"}: ${describe(shares)}`;
  const control = button(label, () => showOptions(search), {
    kind: options.mix ? "quiet on small" : "quiet small",
  });
  control.prepend(
    h(
      "span.mix",
      shares.map(([kind, share]) => h("i", { "data-kind": kind, "--share": share })),
    ),
  );
  return control;
}

export function showOptions(search) {
  const { choices, state } = search;
  const { options } = state;
  const absent = models.filter((each) => each.state !== "added").map((each) => each.name);
  const kinds = Object.keys(KINDS).filter(
    (kind) => kind !== "subject" || absent.length < models.length,
  );
  const pinned = Object.keys(options.mix ?? {}).join();
  const radio = (value, label) =>
    checkbox(label, { type: "radio", name: "mix", value, checked: value === pinned });

  const isUsed = (method) =>
    ["features", ...Object.keys(PARTS)].every((part) => `${method[part]}` === `${options[part]}`);
  const used = Object.keys(choices.methods).find((name) => isUsed(choices.methods[name]));
  const method = select(
    "method",
    [...plainChoices("method", Object.keys(choices.methods)), ...(used ? [] : [["", "Your own"]])],
    used,
  );
  const parts = Object.keys(PARTS).map((part) =>
    select(part, plainChoices(part, [...new Set([...choices[part], options[part]])]), options[part]),
  );
  const features = choices.features
    .filter((name) => !absent.includes(name))
    .map((name) =>
      checkbox(plainName("features", name), { name: "features", value: name, checked: options.features.includes(name) }),
    );
  method.onchange = () => {
    const chosen = choices.methods[method.value] ?? options;
    for (const each of parts) each.value = chosen[each.name];
    for (const { firstChild: box } of features) box.checked = chosen.features.includes(box.value);
  };

  const body = [
    h(
      ".stack",
      { role: "radiogroup", "aria-label": "Similar by" },
      h("h3", "Which kind of similar?"),
      radio("", "Learn it from my marks"),
      kinds.map((kind) => radio(kind, `By ${KINDS[kind]} only`)),
    ),
    h(
      "details",
      { open: used !== "default" && options.ranker !== "parts" },
      h("summary", "Advanced"),
      h(
        ".stack",
        h(
          ".stack",
          field("Method", method),
          parts.map((each) => field(PARTS[each.name], each)),
        ),
        h(
          ".field",
          h("span", "Features. With none ticked: colour, texture and every model."),
          h("div", features),
        ),
      ),
    ),
  ];
  function submit(data) {
    const kind = data.get("mix");
    const chosen = Object.fromEntries(parts.map((each) => [each.name, each.value]));
    return search.adjust({
      ...chosen,
      features: data.getAll("features"),
      mix: kind ? { [kind]: 1 } : null,
    });
  }
  dialog("Options", form(body, submit, submitButton("Apply")));
}
