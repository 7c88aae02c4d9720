// Cards for saved searches, and for those that were never given a name.

import { go } from "./address.js";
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

const draftTitle = ({ origin, text }) =>
  origin ? `Unsaved marks on “${origin}”` : (text ?? "Unnamed search");

export const draftCard = (stored, ...actions) =>
  card(stored, draftTitle(stored), () => go({ search: stored.id }), actions);

export const savedCard = (stored, ...actions) =>
  card(
    stored,
    stored.name,
    async () => go({ search: (await post(`/api/saved/${stored.id}/open`)).id }),
    actions,
  );
