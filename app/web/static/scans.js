// The ways to choose a page: drop, paste or pick a file, or find one in the archive.

import { get, send } from "./api.js";
import { complain, h, toast } from "./dom.js";
import { finder, paged, pageName, state } from "./parts.js";
import { strip } from "./pictures.js";
import { go } from "./routing.js";

const KINDS = "image/*,.tif,.tiff,.jp2,.j2k,.jpx,.pdf";
const takers = new WeakMap();

/** Files that are dropped or pasted anywhere go to the view's zone, or else start a search. */
export function listenForScans() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const deliver = (event, { files }) => {
    document.body.classList.remove("dragging");
    if (!files.length) return;
    event.preventDefault();
    const zone = event.target.closest?.(".zone") ?? document.querySelector(".zone:not(.keeps)");
    (takers.get(zone) ?? holding((id) => go("search", { id })))([...files]);
  };
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => deliver(event, event.dataTransfer));
  addEventListener("paste", (event) => {
    // Spreadsheets copy a picture of a cell along with its text.
    const typing = event.target.matches?.("input") && event.clipboardData.types.includes("text/plain");
    if (!typing && !document.querySelector("dialog")) deliver(event, event.clipboardData);
  });
}

/** A zone that `keeps` its files takes only those that are dropped on it. */
export function zone(content, take, { keeps = false } = {}) {
  const onchange = () => {
    if (picker.files.length) take([...picker.files]);
    picker.value = "";
  };
  const picker = h("input", { type: "file", accept: KINDS, multiple: keeps, hidden: true, onchange });
  const choose = h("button.primary", { onclick: () => picker.click() }, keeps ? "Choose files" : "Choose a file");
  const made = h(keeps ? ".zone.keeps" : ".zone", content, choose, picker);
  takers.set(made, take);
  return made;
}

/** Has the service hold a scan, outside the archive, and passes its id on. */
export const holding = (use) => async ([file, ...others]) => {
  const main = document.querySelector("main");
  if (others.length) toast(["One scan at a time: this is ", h("bdi", file.name), "."]);
  main.ariaBusy = "true";
  try {
    use(await send("view/dropped", file));
  } catch (error) {
    main.ariaBusy = "false";
    complain(error);
  }
};

/** Links to the pages before and after one of a dropped file. */
export function turns({ record, pages }, linked) {
  const turn = (text, page) => page >= 1 && page <= pages &&
    h("a.button", { href: linked(record.id.replace(/\d+$/, page)), "data-key": text }, text);
  return [turn("Previous page", record.page - 1), turn("Next page", record.page + 1)];
}

/** The latest pages, or those that are found. Each leads to `linked(id)`. */
export async function storedPages(title, parameters, signal, linked) {
  const card = (page) => h("li.card",
    h("a", { href: linked(page.id) }, strip(page.id, signal),
      h("span.caption", pageName(page, true), h("bdi.quiet", page.metadata.writer))));
  const { field, results } = await finder("Find by name or metadata", parameters, (contains) =>
    paged("ul.cards", async (before) => {
      const { pages, next } = await get("view/pages", { contains, before }, signal);
      return { items: pages.map(card), next };
    }, state("No page has that in its name or metadata", "Try a shorter part of it.")));
  return h("section", h(".heading", h("h2", title), field), results);
}
