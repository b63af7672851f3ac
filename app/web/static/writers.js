// Hands: the known writers, and each one's pages.

import { archive, get } from "./api.js";
import { count, h, working } from "./dom.js";
import { condition } from "./filters.js";
import { nameHand, pageCard, register, searchWithAll } from "./naming.js";
import { paged, state } from "./parts.js";
import { strip } from "./pictures.js";
import { current, go, link, reload } from "./routing.js";

const SCREENFUL = 24;

export async function writersView(parameters, signal) {
  if (parameters.get("writer")) return writerView(parameters.get("writer"), signal);
  const card = ({ name, pages, example }) => h("li.card",
    h("a", { href: link("hands", { writer: name }) }, strip(example.id, signal),
      h("span.caption", h("bdi.name", name), h("span.quiet", count(pages, "page")))));
  const none = state("No writer has been named yet", "The archive can sort its pages into hands, for you to name.",
    h("a.button.primary", { href: link("hands/groups") }, "See the proposed groups"));
  return register("hands", "writer", { list: "ul.cards", limit: SCREENFUL, item: card, none }, parameters, signal);
}

async function writerView(writer, signal) {
  const some = (start, limit) => get("pages", { where: condition("writer", "=", writer), start, limit }, signal);
  const rename = async () => {
    const pages = [];
    for (let next = 0; next != null;) {
      const found = await some(next, 1000);
      pages.push(...found.pages);
      next = found.next;
    }
    const show = (name) => (current().parameters.get("writer") === name ? reload() : go("hands", { writer: name }));
    nameHand(pages, writer, show, () => show(writer));
  };
  const correct = (page) => archive.mayWrite && h("button.plain", { onclick: () => nameHand([page], writer) }, "Correct…");
  let first;
  const list = await paged("ul.cards", async (start) => {
    const { pages, next } = await some(start, SCREENFUL);
    first ??= pages;
    return { items: pages.map((page) => pageCard(page, signal, correct(page))), next };
  }, state("No page has this writer now", "The name was changed, or the pages were removed."));
  return h("",
    h("a.back", { href: link("hands") }, "Known writers"),
    h(".heading", h("h1", h("bdi", writer)), first.length > 0 && h(".buttons", searchWithAll(first),
      archive.mayWrite && h("button", { onclick: working(rename) }, "Rename or merge…"))),
    list);
}
