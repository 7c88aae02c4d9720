// Cards for saved searches, and for those that were never given a name.

import { go, openSearch } from "./address.js";
import { post } from "./api.js";
import { busy, h, icon } from "./dom.js";
import { day, facts, number } from "./words.js";

function card(stored, title, open, actions) {
  const marks = `${number(stored.relevant)} right, ${number(stored.irrelevant)} wrong`;
  const opener = h(
    "button.open",
    { type: "button", onclick: () => busy(opener, open) },
    stored.thumbnail
      ? h("img.cover", { src: stored.thumbnail, alt: "" })
      : h("span.cover", icon("search")),
    h(
      "span.grow.stack.tight",
      h("strong.clip", { title }, title),
      h("span.faint.small.clip", facts(marks, day(stored.used))),
    ),
    stored.new && h("span.pill", `${number(stored.new)} new`),
  );
  return h(".card.stored", opener, actions);
}

function draftTitle({ origin, text, example, examples, is_part: isPart, used }) {
  if (origin) return `Unsaved marks on “${origin}”`;
  const time = new Date(used).toLocaleTimeString(undefined, { timeStyle: "short" });
  const first = example?.split("/").slice(-2).join("/") ?? `your picture, ${time}`;
  const others = examples > 1 ? ` and ${examples - 1} more` : "";
  return facts(text, examples && `${isPart ? "A part of" : "Like"} ${first}${others}`) || `A search at ${time}`;
}

export const draftCard = (stored, ...actions) =>
  card(stored, draftTitle(stored), () => go({ search: stored.id }), actions);

export const savedCard = (stored, ...actions) =>
  card(
    stored,
    stored.name,
    () => openSearch(() => post(`/api/saved/${stored.id}/open`)),
    actions,
  );
