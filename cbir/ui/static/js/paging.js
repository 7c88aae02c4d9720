// Long lists come a page at a time.

import { button } from "./dom.js";

const LARGEST_PAGE = 2000;

/** `load(offset)` shows a page and returns [its length, the total]. The result is the button for more. */
export async function paged(load) {
  let offset = 0;
  return withMore(async () => {
    const [length, total] = await load(offset);
    offset += length;
    return length > 0 && offset < total;
  });
}

/** `next()` shows some more, and says whether any are left. */
export async function withMore(next) {
  const advance = async () => void (more.hidden = !(await next()));
  const more = Object.assign(button("Show more", advance, { kind: "more" }), { advance });
  await advance();
  return more;
}

/**
 * The first `wanted` pictures that are not among the ids `shown`, in a list whose order may have
 * changed. `load({offset, limit})` gives {pictures, total}.
 */
export async function unseen(load, shown, wanted) {
  const found = new Map();
  for (let offset = 0; ; ) {
    const limit = Math.min(LARGEST_PAGE, shown.size + wanted + 1);
    const { pictures, total } = await load({ offset, limit });
    for (const each of pictures) if (!shown.has(each.id)) found.set(each.id, each);
    offset += limit;
    if (found.size > wanted || offset >= total)
      return { pictures: [...found.values()].slice(0, wanted), total, more: found.size > wanted };
  }
}
