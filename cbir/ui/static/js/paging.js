// Long lists come a page at a time.

import { button } from "./dom.js";

/** `load(offset)` shows a page and returns [its length, the total]. The result is the button for more. */
export async function paged(load) {
  let offset = 0;
  async function next() {
    const [length, total] = await load(offset);
    offset += length;
    more.hidden = !length || offset >= total;
  }
  const more = button("Show more", next, { kind: "more" });
  await next();
  return more;
}
