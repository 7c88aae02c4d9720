// Judge the matches from answers about a few pictures drawn at random.

import { post, url } from "./api.js";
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
  // It judges the matches that the marks give now, so the screen must show those.
  if (search.hasNewMarks) await search.refine({ inPlace: true });
  const route = `${search.route}/spot-check`;
  const { pictures } = await post(route);
  const body = h(".stack");
  const tally = h("p.faint.grow", { role: "status" });
  const marks = new Marks(paint);
  // The same marks draw the same pictures, so the answers wait for the next opening.
  marks.held = JSON.parse(sessionStorage.getItem(url(route)) ?? "{}");
  const having = (answer) => pictures.filter((each) => marks.of(each) === answer);

  /** Whoever gives only one kind of answer means the other by leaving a picture. */
  function ofTheRest() {
    const [hasRight, hasWrong] = ["relevant", "irrelevant"].map((each) => having(each).length > 0);
    return hasRight === hasWrong ? null : hasRight ? "irrelevant" : "relevant";
  }
  const answerFor = (picture) => marks.of(picture) ?? ofTheRest();

  function paint() {
    sessionStorage.setItem(url(route), JSON.stringify(marks.held));
    paintMarks(body);
    const left = having(undefined).length;
    const fate = { relevant: "count as right", irrelevant: "count as wrong" }[ofTheRest()] ?? "are left out";
    none.hidden = having("relevant").length > 0;
    finish.disabled = left === pictures.length;
    tally.textContent = finish.disabled
      ? "No answers yet."
      : `${having("relevant").length} right, ${having("irrelevant").length} wrong.${left ? ` The other ${left} ${fate}.` : ""}`;
  }

  async function estimate() {
    const ids = (answer) => pictures.filter((each) => answerFor(each) === answer).map(({ id }) => id);
    const answers = { relevant: ids("relevant"), irrelevant: ids("irrelevant") };
    const { precision, missed } = await post(`${route}/estimate`, answers);
    function keep() {
      search.marks.set(pictures.filter(answerFor), answerFor);
      sessionStorage.removeItem(url(route));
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
      h("p.faint", tally.textContent),
      h(".row.end", button("Change my answers", ask), button("Keep my answers as marks", keep, { kind: "primary" })),
    );
  }

  const finish = button("Estimate", estimate, { kind: "primary" });
  const none = button("None is right", () => marks.set(pictures, "irrelevant"));

  function ask() {
    body.closest("dialog")?.classList.add("wide");
    const about = "These were drawn at random from both sides of the line. Click every right one, or cross out every wrong one.";
    const enlarge = (...where) => view(...where, { marks });
    fill(
      body,
      h("p.faint", about),
      grid(pictures, { marks, kind: "even.many", label: "Spot check", enlarge }),
      h(".row.end.footer", tally, none, finish),
    );
    paint();
  }

  ask();
  const check = dialog("Spot check", pictures.length ? body : h("p.empty", "Every picture is marked already."), {
    kind: "wide",
    staysOpen: true,
  });
}
