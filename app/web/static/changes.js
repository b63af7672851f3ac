// Hands: where the hand changes along a document.

import { archive, get } from "./api.js";
import { count, h } from "./dom.js";
import { nameHand, pageCard, register, spread, writerOf } from "./naming.js";
import { cautions, lastPart, state } from "./parts.js";
import { link } from "./routing.js";

const DOCUMENTS = 40;
const COLOURS = 6;

export async function changesView(parameters, signal) {
  if (parameters.get("document")) return documentView(parameters.get("document"), signal);
  const row = ({ name, pages }) => h("li",
    h("a", { href: link("hands/changes", { document: name }) },
      h("bdi.name", lastPart(name)), h("span.path", h("bdi", { dir: "ltr" }, name)), h("span.quiet", count(pages, "page"))));
  const none = state("No document has several pages",
    "A PDF or a multi-page TIFF is one. For folders of scans, ingest them with --document folder.");
  return register("hands/changes", "document", { list: "ul.rows", limit: DOCUMENTS, item: row, none }, parameters, signal);
}

async function documentView(name, signal) {
  const { pages, threshold, changes, warnings } = await get("changes", { document: name }, signal);
  const runs = [];
  const oneFile = pages.every(({ page }) => page.source === pages[0].page.source);
  pages.forEach((placed, place) => {
    if (placed.change || !place) runs.push({ oneFile, pages: [] });
    runs.at(-1).pages.push(placed);
    runs.at(-1).hand ??= placed.hand;
  });
  const rows = runs.map((run, place) => runRow(run, runs[place - 1], signal));
  return h("",
    h("a.back", { href: link("hands/changes") }, "Documents"),
    h(".heading", h("h1", h("bdi", lastPart(name))),
      h("p.quiet", `${count(pages.length, "page")}, ${changes.length ? count(changes.length, "change") : "no change"} of hand`)),
    cautions(warnings), chart(runs, threshold, rows), h("ol.groups", rows));
}

const colour = (hand) => (hand ? `hand-${(hand - 1) % COLOURS}` : "");

/** By the file's own numbers, since skipped pages are not among those listed. */
function span({ pages, oneFile }) {
  const named = ({ page }) => (oneFile ? page.page : `\u2068${lastPart(page.source)}\u2069${page.page > 1 ? `, page ${page.page}` : ""}`);
  const [first, last] = [pages[0], pages.at(-1)].map(named);
  return (oneFile ? (pages.length > 1 ? "Pages " : "Page ") : "") + (pages.length > 1 ? `${first} to ${last}` : first);
}

function chart(runs, threshold, rows) {
  const values = runs.flatMap((run) => run.pages.map((placed) => placed.likeness ?? 0));
  const most = values.reduce((a, b) => Math.max(a, b), 1.5 * threshold);
  const height = (likeness) => `${100 * Math.max(likeness, 0) / most}%`;
  const bars = (run, place) => h(`button.run.${colour(run.hand)}`, {
    style: { flexGrow: run.pages.length },
    "aria-label": `${span(run)}, hand ${run.hand}`,
    onclick: () => rows[place].scrollIntoView({ behavior: "smooth", block: "center" }),
  }, run.pages.map((placed) =>
    h(placed.likeness == null ? "i.unjudged" : placed.change ? "i.change" : "i",
      { style: { height: height(placed.likeness ?? 0) }, title: span({ ...run, pages: [placed] }) })),
  h("b", run.hand && `${runs.length > 12 ? "" : "Hand "}${run.hand}`));
  return h("figure.chart",
    h(".bars", runs.map(bars), h(".threshold", { style: { bottom: height(threshold) } })),
    h("figcaption.quiet", "Each bar stands between two pages, and shows how alike the writing is on its two sides. Below the line, the hand changes."));
}

function runRow(run, before, signal) {
  const judged = (some) => some.pages.filter((placed) => placed.hand).map((placed) => placed.page);
  const pages = judged(run);
  return h("li.group",
    h(".heading", h(`b.side.${colour(run.hand)}`, String(run.hand ?? "?")), h("h2", span(run)), h("span.spacer"),
      h(".buttons",
        before && h("a.button", { href: link("compare", { a: judged(before).at(-1)?.id, b: pages[0]?.id }) }, "Compare across the change"),
        archive.mayWrite && pages.length > 0 &&
          h("button", { onclick: () => nameHand(pages, pages[0].metadata.writer) }, "Name…"))),
    h("ul.cards", spread(run.pages).map(({ page }) => pageCard(page, signal, writerOf(page)))));
}
