// The Duplicates view: files side by side, to decide which to keep. It deletes nothing.

import { searchFrom } from "./address.js";
import { download, get, post, send, url } from "./api.js";
import { confirm, dialog, form, submitButton } from "./dialogs.js";
import { button, field, fill, h, select } from "./dom.js";
import { paged } from "./paging.js";
import { onStatus, status } from "./status.js";
import { view } from "./viewer.js";
import { bytes, count, facts } from "./words.js";

const PAGE = 24;
// A group of more files shows the rest on request.
const SHOWN = 12;
const ROLES = {
  best: "Best original",
  extra: "Extra copy",
  similar: "Similar",
  pair: "RAW+JPEG pair",
  edit: "Another version",
  tagged: "Has its own tags",
  lossless: "Lossless",
  link: "Link",
  linked: "Linked to",
  "hard link": "Hard link",
  missing: "Not there now",
};
const ABOUT = [
  "The same picture: copied, resized, recompressed, mirrored or turned. Each was compared pixel by pixel.",
  "Also crops, borders, watermarks, small turns, grey versions and bursts. These are other pictures, and never count as extra copies.",
];

const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
const unmark = (id) => send("DELETE", url("/api/duplicates/different", { id }));

function card(group, similar, changed) {
  const element = h(".card.stack", { role: "group", "aria-label": `Group of ${group[0].name}` });
  const sides = Object.values(Object.groupBy(group, (each) => (similar ? each.picture : each.pixels)));
  const ids = (files) => files.map(({ id }) => id);

  async function tellApart(chosen, text) {
    const { id } = await post("/api/duplicates/different", { sides: chosen.map(ids) });
    const undo = button("Undo", () => unmark(id).then(() => (draw(), changed(-1, chosen === sides))), { kind: "small" });
    const left = chosen === sides ? [] : chosen[1];
    fill(element, left.length > 1 && card(left, similar, changed), h(".row", h("span.faint", { role: "status" }, text), undo));
    undo.focus({ preventScroll: true });
    changed(1, chosen === sides);
  }

  function figure(file, place) {
    const own = sides.find((side) => side.includes(file));
    const others = group.filter((each) => !own.includes(each));
    const enlarge = () => view({ pictures: group }, place);
    return h(
      "figure.copy",
      { "data-role": file.role },
      h("button.look", { type: "button", title: "View large", onclick: enlarge }, h("img", { src: file.thumbnail, alt: file.name, loading: "lazy" })),
      h(
        "figcaption.small",
        h("strong.role", ROLES[file.role]),
        file.differences.length > 0 && h("span", file.differences.join(", ")),
        h("span.path", file.path),
        h("span.faint", facts(`${file.width} × ${file.height}`, bytes(file.bytes), file.format.toUpperCase())),
        h("span.faint", file.taken ? moment(file.taken) : "No date"),
        h(
          ".row",
          button("Search from this", () => searchFrom(file), { kind: "quiet bare", icon: "search" }),
          sides.length > 2 &&
            button("This one is different", () => tellApart([own, others], `${file.name} is kept apart from these.`), { kind: "quiet small" }),
        ),
      ),
    );
  }

  function draw(shown = SHOWN) {
    const rest = group.length - shown;
    const text = `${group.slice(0, 3).map(({ name }) => name).join(", ")}${group.length > 3 ? " and the rest" : ""} will not be grouped again.`;
    const actions = [
      rest > 0 && button(`Show ${count(rest, "more file")}`, () => draw(Infinity), { kind: "small" }),
      sides.length > 1 && button("These are different", () => tellApart(sides, text), { kind: "small" }),
    ];
    return fill(element, h(".copies", group.slice(0, shown).map(figure)), actions.some(Boolean) && h(".row", actions));
  }

  return draw();
}

function showExport({ files, bytes: size }) {
  const format = select("format", [["csv", "A list as CSV"], ["json", "A list as JSON"], ["nul", "A NUL-separated list, for xargs -0"]]);
  const about = `${count(files, "file")}, ${bytes(size)}. Each shows the same picture as a better file, which the list names too. Links, a RAW's JPEG and similar pictures are not in it. cbir deletes nothing.`;
  const submit = () => download("/api/duplicates/download", { format: format.value });
  dialog("Export the extra copies", form([h("p.faint", about), field("Format", format)], submit, submitButton("Export")));
}

export function show(element, _, signal) {
  let similar = sessionStorage.getItem("duplicates") === "similar";
  let ticket = 0;

  function choose(wanted) {
    sessionStorage.setItem("duplicates", (similar = wanted) ? "similar" : "same");
    return draw();
  }

  async function draw() {
    const [own, isSimilar] = [++ticket, similar];
    const tab = (label, value) => button(label, () => choose(value), { kind: "quiet tab", "aria-pressed": `${similar === value}` });
    const [groups, summary, actions] = [h(".duplicates"), h("span.faint"), h(".row")];
    const heading = h(".heading", h("h1", "Duplicates"), h(".row.tabs", tab("Same", false), tab("Similar", true)), summary, actions);
    fill(element, heading, h("p.empty", "Comparing the pictures…"));
    // Groups that were told apart here have left the server's list, and the later ones moved up.
    let [total, marked, gone] = [0, 0, 0];
    const listed = new Set();

    async function recount() {
      const extras = await get("/api/duplicates/extras");
      summary.textContent = facts(count(total - gone, "group"), extras.files && `${count(extras.files, "extra copy", "extra copies")}, ${bytes(extras.bytes)}`);
      const forget = () =>
        confirm("Group them again?", "This forgets every time that you said pictures are different.", "Forget", () => unmark().then(draw));
      fill(
        actions,
        marked > 0 && !status.is_shared && button(`Forget “different” (${marked})`, forget, { kind: "quiet" }),
        extras.files > 0 && button("Export the extra copies", () => showExport(extras), { icon: "download" }),
      );
    }

    function changed(step, isWhole) {
      marked += step;
      gone += isWhole ? step : 0;
      return recount();
    }

    const more = await paged(async (offset) => {
      const page = await get("/api/duplicates", { offset: Math.max(0, offset - gone), limit: PAGE, similar: isSimilar });
      const fresh = page.groups.filter((group) => !listed.has(group[0].id));
      for (const file of fresh.flat()) listed.add(file.id);
      groups.append(...fresh.map((group) => card(group, isSimilar, changed)));
      [total, marked] = [page.total + gone, page.marked_different];
      return [PAGE, total];
    });
    recount();
    if (own !== ticket || signal.aborted) return;
    const isUnfinished = !status.is_indexed || (status.update.phase === "stopped" && !status.update.model);
    const nothing = isSimilar ? "No pictures in this collection are similar." : "No picture is in this collection twice.";
    fill(
      element,
      heading,
      isUnfinished && h("p.card.warning", `Indexing is unfinished, so only ${count(status.pictures, "picture")} could be compared.`),
      groups.firstChild ? [h("p.faint", `${ABOUT[+isSimilar]} cbir deletes nothing.`), groups, more] : !isUnfinished && h("p.empty", nothing),
    );
  }

  onStatus("contents", draw, signal);
  return draw();
}
