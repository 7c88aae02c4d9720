// Judge the matches from answers about a few pictures drawn at random.

import { post } from "./api.js";
import { dialog } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { grid, paintMarks } from "./grid.js";
import { Marks } from "./marks.js";
import { view } from "./viewer.js";
import { number, percent } from "./words.js";

const figure = ({ value, low, high }, say, meaning) =>
  h(
    ".card",
    h("p.figure", say(value)),
    h("p", meaning),
    h("p.faint.small", `90% interval: ${say(low)} to ${say(high)}`),
  );

export async function showSpotCheck(search) {
  await search.marks.flush();
  const { pictures } = await post(`${search.route}/spot-check`);
  const body = h(".stack");
  const marks = new Marks(() => paintMarks(body));

  async function estimate() {
    const right = pictures.filter((each) => marks.of(each) === "relevant");
    const wrong = pictures.filter((each) => !right.includes(each));
    const [relevant, irrelevant] = [right, wrong].map((some) => some.map((each) => each.id));
    const { precision, missed } = await post(`${search.route}/spot-check/estimate`, {
      relevant,
      irrelevant,
    });
    function keep() {
      search.marks.set(right, "relevant");
      search.marks.set(wrong, "irrelevant");
      check.close();
      return search.refine();
    }
    check.classList.remove("wide");
    fill(
      body,
      h(
        ".fields",
        figure(precision, percent, "of the matches are right"),
        figure(missed, number, "right pictures are missed"),
      ),
      h(".row.end", button("Keep my answers as marks", keep, { kind: "primary" })),
    );
  }

  fill(
    body,
    h(
      "p.faint",
      "These were drawn at random from both sides of the line. Click every right one; the others count as wrong.",
    ),
    grid(pictures, {
      marks,
      kind: "even.many",
      label: "Spot check",
      enlarge: (all, place) => view(all, place, { marks }),
    }),
    h(".row.end", button("Estimate", estimate, { kind: "primary" })),
  );
  const check = dialog(
    "Spot check",
    pictures.length ? body : h("p.empty", "Every picture is marked already."),
    { kind: "wide" },
  );
}
