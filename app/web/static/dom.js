// Building elements. Strings only ever become text, so no name from an archive can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", {href, onclick}, "Text")`. Children may be nested, and falsy ones are left out. */
export function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElement(tag || "div"), classes, content);
}

export function svg(name, ...content) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElementNS(SVG, tag), classes, content);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function filled(element, classes, content) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, content);
}

export const number = (value) => value.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The service's messages are written to follow "samehand:". */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z']*[ ,])/, (c) => c.toUpperCase());

export function toast(message, action) {
  const close = () => made.remove();
  const made = h(action ? ".toast.offer" : ".toast", h("span", message),
    action && h("button.plain", { onclick: working(() => action.run().then(close)) }, action.name),
    h("button.plain", { onclick: close, "aria-label": "Dismiss" }, "×"));
  // An offer to undo gives way only to the next one.
  const toasts = document.getElementById("toasts");
  put(toasts, !action && toasts.querySelector(".offer"), made);
  if (!action) setTimeout(close, 10_000);
}

export function complain(error) {
  if (error.name !== "AbortError") toast(sentence(error.message));
}

/** A click handler whose button is busy meanwhile, and whose failure is told. */
export const working = (work) => async ({ currentTarget: button }) => {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  await work().catch(complain);
  button.ariaBusy = "false";
};

export const cancelButton = () =>
  h("button", { type: "button", onclick: ({ target }) => target.closest("dialog").close() }, "Cancel");

/** A modal form. `submit` may throw a message, which keeps it open. */
export function dialog(title, content, submit, { closable = true } = {}) {
  const fault = h("p.fault", { role: "alert" });
  let sent = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    event.submitter.ariaBusy = "true";
    try {
      await submit(event.submitter.value);
      sent = true;
      made.close();
    } catch (error) {
      put(fault, sentence(error.message));
    }
    event.submitter.ariaBusy = "false";
  };
  const made = h("dialog", {
    "aria-label": title,
    onclose: () => (closable || sent ? made.remove() : made.showModal()),
  }, h("form", { onsubmit }, h("h2", title), content.slice(0, -1), fault, content.at(-1)));
  if (closable) addEventListener("popstate", () => made.close(), { once: true });
  document.body.append(made);
  made.showModal();
}
