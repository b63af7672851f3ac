// Giving pages a writer. Naming, confirming, merging and correcting are all that, and can be undone.

import { archive, changeWriters, get } from "./api.js";
import { cancelButton, count, dialog, h, toast } from "./dom.js";
import { condition, valueField } from "./filters.js";
import { finder, paged, pageName, segments, state } from "./parts.js";
import { strip } from "./pictures.js";
import { link, reload } from "./routing.js";

const MOST_POOLED = 20;

export function handsHeading(view, ...extra) {
  const tabs = [["Known writers", "hands"], ["Proposed groups", "hands/groups"], ["Changes of hand", "hands/changes"]];
  return h(".heading", h("h1", "Hands"),
    segments("Hands", tabs.map(([text, to]) => [text, link(to), to === view])), h("span.spacer"), extra);
}

/** A register of the service, `writers` or `documents`, with a field that narrows it. */
export async function register(view, kind, { list, limit, item, none }, parameters, signal) {
  const { field, results } = await finder(`Find a ${kind}`, parameters, (contains) =>
    paged(list, async (start) => {
      const found = await get(`${kind}s`, { contains, start, limit }, signal);
      return { items: found[`${kind}s`].map(item), next: found.next };
    }, contains ? state(`No ${kind} has that name`, "Try a shorter part of it.") : none));
  return h("", handsHeading(view, field), results);
}

export const searchWithAll = (pages) =>
  h("a.button", { href: link("search", { id: pages.slice(0, MOST_POOLED).map((page) => page.id) }) },
    pages.length > MOST_POOLED ? `Search with the first ${MOST_POOLED}` : "Search with this hand");

export function pageCard(page, signal, ...extra) {
  return h("li.card",
    h("a", { href: link("search", { id: page.id }), "aria-label": "Search from this page" }, strip(page.id, signal)),
    h(".caption", pageName(page, true), extra));
}

/** The first, the middle and the last. */
export const spread = (pages) => [...new Set([pages[0], pages[pages.length >> 1], pages.at(-1)])];

export const writerOf = (page) => h("bdi.quiet", page.metadata.writer);

/** Neither it nor its undoing touches a page that someone else has changed meanwhile. */
export async function setAll(pages, writer, undone = reload) {
  const made = await changeWriters(pages.map(({ id, metadata }) => ({ id, before: metadata.writer ?? "", after: writer ?? "" })));
  const spared = (asked, done) => asked.length > done.length &&
    ` Left alone: ${count(asked.length - done.length, "page")} that had changed meanwhile.`;
  const undo = async () => {
    const back = await changeWriters(made.map(({ id, before, after }) => ({ id, before: after, after: before })));
    toast(["Undone.", spared(made, back)]);
    undone();
  };
  const told = count(made.length, "page");
  toast([writer ? [`Named ${told} `, h("bdi", writer), "."] : `Took the name off ${told}.`, spared(pages, made)],
    made.length > 0 && { name: "Undo", run: undo });
}

/** `then(writer)` follows the change, and `undone()` its undoing. */
export function nameHand(pages, suggested, then = reload, undone = reload) {
  const earlier = [...new Set(pages.map((page) => page.metadata.writer).filter(Boolean))];
  const [field, suggestions] = valueField(() => "writer", { value: suggested, required: true, autofocus: true });
  const merging = h("p.caution", { hidden: true }, "That writer is known already, so these pages join theirs.");
  const check = async () => {
    const name = field.value.trim();
    const asks = name && !earlier.includes(name) && archive.columns.includes("writer");
    const found = asks && (await get("pages", { where: condition("writer", "=", name), limit: 1 }).catch(() => null));
    if (name === field.value.trim()) merging.hidden = !found?.pages?.length;
  };
  field.addEventListener("input", check);
  dialog(`Who wrote ${pages.length > 1 ? `these ${count(pages.length, "page")}` : "this page"}?`, [
    h("label.field", "Writer", field), suggestions, merging,
    earlier.length > 0 && h("p.quiet", "This replaces ",
      earlier.slice(0, 5).map((name, place) => [place > 0 && ", ", h("bdi", name)]), earlier.length > 5 && " and others", "."),
    h(".buttons", h("button.primary", "Save"),
      earlier.length > 0 && h("button", { value: "none", formnovalidate: true }, "Not known"),
      cancelButton()),
  ], async (action) => {
    const writer = action === "none" ? null : field.value.trim();
    if (writer === "") throw new Error("Type a name.");
    await setAll(pages, writer, undone);
    then(writer);
  });
  field.select();
}
