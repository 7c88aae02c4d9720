// Dialogs and passing messages.

import { busy, button, fill, h } from "./dom.js";
import { fixButton } from "./status.js";

let host;

export function showDialogsIn(element) {
  host = element;
}

export const isDialogOpen = () => Boolean(host.querySelector("dialog[open]"));

export function closeDialogs() {
  for (const each of host.querySelectorAll("dialog[open]")) each.close();
}

/** A click beside it closes it, unless it `staysOpen`. */
export function dialog(title, body, { kind, onclose, staysOpen } = {}) {
  const element = h(
    kind ? `dialog.${kind}` : "dialog",
    { "aria-label": title, tabindex: -1 },
    h(
      "header",
      h("h2.grow.clip", title),
      button("Close", () => element.close(), { kind: "quiet bare", icon: "no" }),
    ),
    h(".body.stack", body),
  );
  if (!staysOpen) element.onpointerdown = (event) => void (event.target === element && element.close());
  element.onclose = () => {
    element.remove();
    return onclose?.();
  };
  host.append(element);
  element.showModal();
  (element.querySelector("[autofocus]") ?? element).focus();
  return element;
}

/** A form that passes its FormData to `submit`, and shows a refusal in place. */
export function form(body, submit, ...buttons) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form.stack", body, problem, h(".row.end", buttons));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    problem.textContent = "";
    try {
      await busy(element, () => submit(new FormData(element, event.submitter)));
      element.closest("dialog")?.close();
    } catch (error) {
      fill(problem, error.message, " ", fixButton(error, () => element.closest("dialog")?.close()));
    }
  };
  return element;
}

export const submitButton = (label, options) =>
  button(label, null, { kind: "primary", type: "submit", ...options });

export function confirm(title, text, label, action, kind = "danger") {
  const cancel = button("Cancel", () => asking.close());
  const asking = dialog(
    title,
    form(h("p", text), action, cancel, submitButton(label, { kind })),
  );
}

export const dismissToast = () => host.querySelector(".toast")?.remove();

export function toast(text, role = "status", action = null) {
  dismissToast();
  // A popover is drawn above any open dialog.
  const element = h(".toast", { role, popover: "manual", onclick: () => element.remove() }, text, action);
  // Outside an open dialog, it could not be clicked.
  ([...host.querySelectorAll("dialog[open]")].filter(() => action).pop() ?? host).append(element);
  element.showPopover();
  setTimeout(() => element.remove(), role === "alert" ? 12000 : 4000);
}
