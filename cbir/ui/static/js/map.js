// The Map view: the collection by kernel PCA, coloured by tag or by a search's score.

import { go } from "./address.js";
import { collection, get, post, Refusal } from "./api.js";
import { toast } from "./dialogs.js";
import { busy, button, checkbox, fill, h, select } from "./dom.js";
import { MapCanvas } from "./mapcanvas.js";
import { steer } from "./mapinput.js";
import { byScore, byTag, plain, symbol } from "./maplegend.js";
import { onStatus, status } from "./status.js";
import { view } from "./viewer.js";
import { count, day, facts, number } from "./words.js";

const HELP = "Similar pictures lie close together. Click one to search from it; scroll to zoom and drag to move.";
const KEYS = [["← → ↑ ↓", "pick"], ["Enter", "search"], ["Space", "view large"], ["+ −", "zoom"], ["0", "whole map"]];

/** Pairs of a query of /api/map and its title. `started` is the last search begun on the map. */
async function colourings(started) {
  const [source, saved, drafts] = await Promise.all([get("/api/tags/source"), get("/api/saved", { count_new: false }), get("/api/searches", { limit: 8 })]);
  const draftTitle = (each) => facts(each.text ?? "Unnamed search", `${number(each.relevant)} right`, day(each.used));
  return [
    ["", "Nothing"],
    source && ["tags=true", "Tag"],
    started && [`search=${started.id}`, `Score: search from ${started.name}`],
    ...saved.map((each) => [`saved=${each.id}`, `Score: ${each.name}`]),
    ...drafts.filter((each) => each.id !== started?.id).map((each) => [`search=${each.id}`, `Score: ${draftTitle(each)}`]),
  ].filter(Boolean);
}

export async function show(element, _, signal) {
  // Kept for the tab, so that Back from a search returns to the same place.
  const storageKey = `cbir-map-${collection}`;
  const kept = JSON.parse(sessionStorage.getItem(storageKey)) ?? { hasThumbnails: true };
  const keep = (changes) => sessionStorage.setItem(storageKey, JSON.stringify(Object.assign(kept, changes)));

  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": "Map. Arrows pick a picture, and Enter searches from it." });
  const [preview, said] = [h(".preview", { hidden: true }), h("span.unseen", { role: "status" })];
  const [legend, amount] = [h(".legend", { role: "group", "aria-label": "Legend" }), h("span.faint")];
  const message = h("p.empty", "Drawing the map…");
  const map = new MapCanvas(canvas, painted, signal);
  Object.assign(map, { camera: kept.camera ?? map.camera, hasThumbnails: kept.hasThumbnails });
  let asked = 0;

  function painted() {
    keep({ camera: map.camera });
    preview.hidden = !map.current;
    if (!map.current) return;
    const [x, y] = map.projection()(map.current);
    const [{ offsetWidth: width, offsetHeight: height }, gap] = [preview, 56];
    preview.style.left = `${Math.max(6, x + gap + width < canvas.clientWidth ? x + gap : x - gap - width)}px`;
    preview.style.top = `${Math.max(6, Math.min(y - height / 2, canvas.clientHeight - height - 6))}px`;
  }

  function point(picture) {
    if ((picture ?? null) === map.current) return;
    map.current = picture ?? null;
    canvas.classList.toggle("pointing", Boolean(picture));
    map.changed();
    if (!picture) return;
    const note = picture.note ?? picture.style.name;
    fill(preview, h("img", { src: picture.thumbnail, alt: "" }), h("strong.clip", picture.name), note && h("span.row.small", symbol(picture.style), h("span.grow.clip", note)));
    said.textContent = facts(picture.name, note);
  }

  async function search(picture) {
    const { id } = await busy(stage, () => post("/api/searches", { pictures: [picture.id] }));
    keep({ started: { id, name: picture.name } });
    go({ search: id });
  }

  function drawLegend(groups) {
    let only;
    const entries = groups.filter((each) => each.name).map((group) => {
      function onclick() {
        only = only === group ? null : group;
        for (const each of entries) each.ariaPressed = `${each === entry && Boolean(only)}`;
        map.show(groups, only);
      }
      const attributes = { type: "button", title: "Show only these", "aria-pressed": "false", onclick };
      const entry = h("button.button.quiet.small", attributes, symbol(group), h("span.clip", group.name), h("span.faint", number(group.points.length)));
      return entry;
    });
    fill(legend, entries).hidden = !entries.length;
  }

  async function draw() {
    const [own, route] = [++asked, colour.value];
    let points;
    try {
      points = await busy(stage, () => get("/api/map", Object.fromEntries(new URLSearchParams(route))));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (own !== asked) return;
      if (!route) return void Object.assign(message, { hidden: false, textContent: error.message });
      toast(error.message, "alert");
      keep({ colour: (colour.value = "") });
      return draw();
    }
    if (own !== asked) return;
    const groups = (route === "tags=true" ? byTag : route ? byScore : plain)(points);
    message.hidden = true;
    amount.textContent = points.length < status.pictures ? `${number(points.length)} of ${count(status.pictures, "picture")}` : count(points.length, "picture");
    map.show(groups);
    drawLegend(groups);
  }

  const choices = await colourings(kept.started);
  const colour = select("colour", choices, kept.colour ?? choices.find(([route]) => route === "tags=true")?.[0]);
  colour.onchange = () => {
    keep({ colour: colour.value });
    return draw();
  };
  function toggleThumbnails({ target }) {
    keep({ hasThumbnails: (map.hasThumbnails = target.checked) });
    map.changed();
  }
  const zoomer = (sign, label, onclick) => button(sign, null, { "aria-label": label, title: label, onclick });
  const zoomers = h(".zoomers", zoomer("+", "Zoom in", () => map.zoom(1.5)), zoomer("−", "Zoom out", () => map.zoom(1 / 1.5)), button("Whole map", () => map.reset(), { kind: "bare", icon: "enlarge" }));
  const stage = h(".atlas", canvas, message, preview, zoomers, said);
  const controls = h(".row", checkbox("Thumbnails", { checked: kept.hasThumbnails, onchange: toggleThumbnails }), h("label.colouring", h("span.faint", "Colour by"), colour));
  const keys = h("span.row.hint.key-hints", KEYS.map(([key, meaning]) => h("span", h("kbd", key), ` ${meaning}`)));
  fill(element, h(".map.stack", h(".heading", h("h1", "Map"), amount, controls), legend, stage, h("p.row.faint.small.about", h("span", HELP), keys)));
  legend.hidden = true;
  steer(map, { point, search, enlarge: (picture) => view({ pictures: [picture] }, 0) });
  onStatus("contents", draw, signal);
  await draw();
}
