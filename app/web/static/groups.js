// Hands: the groups that the archive proposes, to be named, confirmed, merged and corrected.

import { archive, get } from "./api.js";
import { count, h, number, pause, put, working } from "./dom.js";
import { handsHeading, nameHand, pageCard, searchWithAll, setAll, spread, writerOf } from "./naming.js";
import { paged, segments, state } from "./parts.js";
import { link, reload } from "./routing.js";

const GROUPS = 12;
const PAGES_TO_CHOOSE_FROM = 24;
const SHOWS = [["All", "all"], ["Unnamed", "unnamed"], ["Mixed names", "mixed"]];

export async function groupsView(parameters, signal) {
  if (parameters.get("page")) return groupView(parameters.get("page"), signal);
  const show = parameters.get("show") ?? "all";
  const some = (start) => get("groups", { show, start, limit: GROUPS, pages: PAGES_TO_CHOOSE_FROM }, signal);
  const first = await some();
  const heading = handsHeading("hands/groups");
  const sorting = !first.current && whileSorting(first, some, signal);
  if (sorting && !first.total) return h("", heading, sorting);

  const picked = new Set();
  const merge = h("button.primary.floating", {
    hidden: true,
    onclick: working(async () => {
      const pages = await Promise.all([...picked].map((group) => pagesOf(group.pages[0].id, signal)));
      nameHand(pages.flat(), [...picked].map(commonest).find(Boolean));
    }),
  });
  const pick = (group, on) => {
    on ? picked.add(group) : picked.delete(group);
    put(merge, `Merge ${picked.size} groups…`).hidden = picked.size < 2;
  };
  const list = await paged("ol.groups", async (start) => {
    const { groups, next } = start ? await some(start) : first;
    return { items: groups.map((group) => groupRow(group, pick, signal)), next };
  }, show === "all"
    ? state("No pages are alike enough to be grouped", "Groups appear as the archive gets more pages in each hand.")
    : state("There is no such group", "Choose All to see the others."));
  return h("", heading,
    h(".toolbar",
      segments("Show", SHOWS.map(([text, value]) => [text, link("hands/groups", { show: value }), value === show])),
      h("span.quiet", count(first.total, "group"), first.alone > 0 && `, and ${count(first.alone, "doubtful page")} left alone`)),
    sorting, misfits(first.misfits, signal), list, merge);
}

/** Groups that are on show are not replaced under the user's hands. */
function whileSorting(first, some, signal) {
  const element = first.total
    ? h("p.caution", "The archive has changed, and its pages are being sorted again.")
    : state("Sorting the pages into hands…", "A large archive takes a minute or two. The groups then appear here.", h("progress"));
  (async () => {
    for (let wait = 100; !(await some()).current; wait = Math.min(1.3 * wait, 2000)) await pause(wait);
    if (first.total) put(element, "Newer groups are ready. ", h("button.plain", { onclick: reload }, "Show them"));
    else reload();
  })().catch((error) => signal.aborted || put(element, error.message));
  return element;
}

const namesIn = (group) => Object.entries(group.writers).sort((a, b) => b[1] - a[1]);
const commonest = (group) => namesIn(group)[0]?.[0];

async function pagesOf(page, signal) {
  const pages = [];
  for (;;) {
    const group = await get(`groups/${encodeURIComponent(page)}`, { start: pages.length, limit: 1000 }, signal);
    pages.push(...group.pages);
    if (pages.length >= group.size || !group.pages.length) return pages;
  }
}

function groupRow(group, pick, signal) {
  const [writer, page] = [commonest(group), group.pages[0].id];
  const names = namesIn(group);
  const settled = writer && group.writers[writer] === group.size;
  const confirm = async () => {
    const pages = await pagesOf(page, signal);
    const same = pages.length === group.size && group.pages.every(({ id }, place) => pages[place].id === id);
    // The group has changed since it was shown, so the user must see what would be replaced.
    if (!same || pages.some(({ metadata }) => metadata.writer && metadata.writer !== writer)) return nameHand(pages, writer);
    await setAll(pages, writer);
    reload();
  };
  const namedFirst = group.pages.toSorted((a, b) => !a.metadata.writer - !b.metadata.writer);
  const title = h("h2", `Group ${group.number}`);
  return h("li.group",
    h(".heading",
      archive.mayWrite
        ? h("label.check", { title: "Tick groups to merge them" },
          h("input", { type: "checkbox", onchange: ({ target }) => pick(group, target.checked) }), title)
        : title,
      h("span.quiet", count(group.size, "page")),
      h("ul.cells", names.slice(0, 3).map(([name, pages]) => h("li",
        h("a", { href: link("hands", { writer: name }) }, h("bdi", name), h("span.quiet", settled ? " ✓" : ` ×${number(pages)}`))))),
      h("span.spacer"),
      h(".buttons",
        archive.mayWrite && names.length === 1 && !settled &&
          h("button.primary", { onclick: working(confirm) }, "Confirm as ", h("bdi", writer)),
        archive.mayWrite && !settled &&
          h("button", { onclick: working(async () => nameHand(await pagesOf(page, signal), writer)) }, "Name…"),
        h("a.button", { href: link("hands/groups", { page }) }, "Review"))),
    h("ul.cards", spread(namedFirst).map((page) => pageCard(page, signal, !settled && writerOf(page)))));
}

function misfits(found, signal) {
  const card = ({ page, writer, group_writer: other }) => {
    const move = async () => (await setAll([page], other), reload());
    const made = pageCard(page, signal, h("bdi.quiet", writer));
    made.append(h(".caption",
      h("a", { href: link("hands/groups", { page: page.id }) }, "Among the pages of ", h("bdi", other)),
      archive.mayWrite && h("button.plain", { onclick: working(move) }, "Name it so")));
    return made;
  };
  return found.length > 0 && h("details.misfits",
    h("summary", `${count(found.length, "named page")} in another writer’s group`), h("ul.cards", found.map(card)));
}

async function groupView(page, signal) {
  const pages = await pagesOf(page, signal);
  const ticked = new Set(pages);
  const writers = Object.groupBy(pages.filter((page) => page.metadata.writer), (page) => page.metadata.writer);
  const writer = Object.keys(writers).sort((a, b) => writers[b].length - writers[a].length)[0];
  const name = h("button.primary", { onclick: () => nameHand([...ticked], writer) });
  const retitle = () => (put(name, `Name ${count(ticked.size, "page")}…`).disabled = !ticked.size);
  const tick = (page) => archive.mayWrite && h("input", {
    type: "checkbox", checked: true, "aria-label": `Include ${page.source}`,
    onchange: ({ target }) => (target.checked ? ticked.add(page) : ticked.delete(page), retitle()),
  });
  retitle();
  return h("",
    h("a.back", { href: link("hands/groups") }, "Proposed groups"),
    h(".heading", h("h1", `A group of ${count(pages.length, "page")}`),
      h(".buttons", searchWithAll(pages), archive.mayWrite && name)),
    archive.mayWrite && h("p.quiet.lead", "Untick any page that is in another hand, and name the rest."),
    await paged("ul.cards", (start = 0) => ({
      items: pages.slice(start, start + 48).map((page) => pageCard(page, signal, writerOf(page), tick(page))),
      next: start + 48 < pages.length ? start + 48 : null,
    })));
}
