// Build elements. Strings become text nodes, so nothing that a user wrote is ever parsed.

const ICONS = {
  yes: "M5 12.5l4.5 4.5L19 7.5",
  no: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  enlarge: "M14 5h5v5M10 19H5v-5M19 5l-5.5 5.5M5 19l5.5-5.5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  back: "M11 6l-6 6 6 6M5 12h14",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  redo: "M16 5l4 4-4 4M20 9H10a5 5 0 0 0 0 10h4",
  refresh: "M19 5v5h-5M18.6 10A7 7 0 1 0 18 15.6",
  shuffle: "M4 7h3l9 10h4M4 17h3l9-10h4M18 4.5L20.5 7 18 9.5M18 14.5l2.5 2.5-2.5 2.5",
  upload: "M12 15V4M8 8l4-4 4 4M5 15v4h14v-4",
  download: "M12 4v11M8 11l4 4 4-4M5 15v4h14v-4",
  filter: "M4 7h16M7 12h10M10 17h4",
  options: "M4 8h8M17 8h3M4 16h3M12 16h8M14.5 5.5v5M9.5 13.5v5",
  save: "M7 4h10v16l-5-4-5 4z",
  folder: "M3.5 6h6l2 2.5h9V19h-17z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  rename: "M4 20l1-4L16 5l3 3L8 19z",
  remove: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
  keys: "M3 7h18v11H3zM7 11h.01M12 11h.01M17 11h.01M8 14.5h8",
};

/** h("p.faint.small", {title, onclick}, ...children). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace the children. Anything falsy is left out, so `condition && h(...)` works. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function svg(attributes, outline) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const drawing = make("svg");
  for (const each of Object.entries({ "aria-hidden": "true", ...attributes }))
    drawing.setAttribute(...each);
  drawing.appendChild(make("path")).setAttribute("d", outline);
  return drawing;
}

const drawn = {};

export const icon = (name) =>
  (drawn[name] ??= svg({ class: "icon", viewBox: "0 0 24 24" }, ICONS[name])).cloneNode(true);

/** `kind` is classes, such as "quiet" or "primary". A "bare" button shows only its icon. */
export function button(label, action, { kind = "", icon: name, ...attributes } = {}) {
  const classes = kind.split(" ").filter(Boolean);
  const isBare = classes.includes("bare");
  const element = h(
    [attributes.href ? "a" : "button", "button", ...classes].join("."),
    {
      type: !attributes.href && "button",
      "aria-label": label,
      title: isBare && label,
      ...attributes,
    },
    name && icon(name),
    !isBare && h("span", label),
  );
  if (action)
    element.onclick = (event) =>
      element.ariaBusy === "true" ? undefined : busy(element, () => action(event));
  return element;
}

export async function busy(element, action) {
  element.ariaBusy = "true";
  try {
    return await action();
  } finally {
    element.ariaBusy = "false";
  }
}

export const field = (label, control) => h("label.field", h("span", label), control);

export const checkbox = (label, attributes) =>
  h("label.choice", h("input", { type: "checkbox", ...attributes }), label);

/** `choices` are values, or [value, label] pairs. */
export function select(name, choices, chosen) {
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const option = ([value, label]) =>
    h("option", { value, selected: value === (chosen ?? "") }, label);
  return h("select", { name }, pairs.map(option));
}

export function filePicker(label, take, { accept, multiple, ...options }) {
  const input = h("input", { type: "file", hidden: true, accept, multiple });
  const visible = button(label, () => input.click(), options);
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) return busy(visible, () => take(files));
  };
  return [visible, input];
}

export function scrollToTop(element) {
  element.getRootNode().host?.closest("[data-testid=stMain]").scrollTo(0, 0);
}
