// Search: a page, and the archive's nearest hands under it, all at one script size.

import { archive, get } from "./api.js";
import { count, h, put, sentence } from "./dom.js";
import { condition, filterBar } from "./filters.js";
import { nameHand } from "./naming.js";
import { cautions, failure, folder, littleInk, metadata, pageName, reportButton, state, strength } from "./parts.js";
import { pageAddress, strip, wholePage } from "./pictures.js";
import { markable } from "./region.js";
import { go, link } from "./routing.js";
import { holding, storedPages, turns, zone } from "./scans.js";

const HITS = 20;
const MOST_HITS = 200;

export async function searchView(parameters, signal) {
  if (!parameters.has("id")) return start(parameters, signal);
  const terms = {
    id: parameters.getAll("id"),
    region: parameters.get("region"),
    where: parameters.getAll("where"),
    other_documents: parameters.get("other_documents") === "true",
    group: parameters.get("group"),
    top: parameters.get("top"),
  };
  const changed = (changes) => link("search", { ...terms, ...changes });
  const asked = { ...terms, top: terms.top ?? HITS };
  const [page, found] = await Promise.all([
    get(pageAddress(terms.id[0], ""), {}, signal),
    get("view/search", asked, signal).catch((error) => ({ error })),
  ]);
  return h(".search",
    queryPanel(page, terms, changed, signal),
    h("section.results",
      h(".heading", h("h1", found.error ? "Search" : summary(found) + (terms.where.length ? ", filtered" : "")), !found.error && reportButton("search", asked)),
      filterBar(terms, changed),
      found.error ? refusal(found.error, terms, changed) : hitList(found, terms, changed, signal)));
}

async function start(parameters, signal) {
  const invitation = [
    h("h1", "Whose hand is this?"),
    h("p", "Drop or paste a scan, and see the archive’s pages in the most alike hands."),
  ];
  return h("",
    zone(invitation, holding((id) => go("search", { id }))),
    h("p.aside", "TIFF, JPEG, JPEG 2000, PNG, WebP or PDF. It is not added to the archive."),
    await storedPages("Or start from a stored page", parameters, signal, (id) => link("search", { id })));
}

function queryPanel(page, terms, changed, signal) {
  const { record, scan_size, pages, stored, blank } = page;
  const pooled = terms.id.length > 1;
  const marker = markable(wholePage(record.id, signal), scan_size, terms.region,
    (region) => (location.hash = changed({ id: record.id, region })), () => mark.focus());
  const mark = h("button", { onclick: marker.begin }, "Mark a region");
  return h("aside.query", { "aria-label": "The page searched with" },
    marker.element,
    h("p.hint", "Drag a box, or move this one with the arrow keys. Shift resizes it, and Enter searches."),
    h(".about",
      h("h2", pageName(record)),
      pooled && h("p.quiet", `and ${count(terms.id.length - 1, "other page")}, pooled as one hand`),
      stored ? folder(record) : h("p.quiet", pages > 1 && `Page ${record.page} of ${pages} of your file`, pages === 1 && "Your scan"),
      metadata(record)),
    h(".buttons.while-marking",
      h("button.primary", { onclick: marker.finish }, "Search with this region"),
      h("button", { onclick: marker.cancel }, "Cancel")),
    h(".buttons.unless-marking",
      mark,
      terms.region && h("a.button", { href: changed({ region: null }) }, "Whole page"),
      turns(page, (id) => changed({ id, region: null }))),
    !blank && !pooled && knownWriter(record, stored, terms.region, signal));
}

/** It comes after the hits, which do not wait for it. */
function knownWriter(record, stored, region, signal) {
  const answer = h("", { "aria-busy": true });
  const naming = (text, suggested) => stored && archive.mayWrite &&
    h("button.plain", { onclick: () => nameHand([record], suggested) }, text);
  const show = ({ writer, outcome }) => [
    writer
      ? h("p", "This is most likely ", h("a", { href: link("hands", { writer }) }, h("bdi", writer)), ".")
      : h("p.quiet", outcome === "too little ink" ? "There is too little writing to name one." : "None of them stands out."),
    naming(record.metadata.writer ? "Correct the writer…" : "Name the writer…", writer),
  ];
  const asking = archive.columns.includes("writer")
    ? get("view/identify", { id: record.id, region }, signal).then(show, (error) => h("p.quiet", sentence(error.message)))
    : Promise.resolve([h("p.quiet", "No writer has been named yet."), naming("Name the writer…")]);
  asking.then((content) => (put(answer, content).ariaBusy = "false"));
  return h("section.known", h("h3", "Among the known writers"), answer);
}

function summary({ hits }) {
  const graded = (grade) => hits.filter((hit) => hit.strength === grade).length;
  const best = ["strong", "moderate", "weak"].find(graded);
  if (best) return `${graded(best)} ${best} ${graded(best) > 1 ? "matches" : "match"}`;
  return graded("none") ? "No page stands out" : "The nearest pages";
}

function hitList(found, terms, changed, signal) {
  const hits = found.hits.filter((hit) => !hit.is_query);
  const own = found.hits.find((hit) => hit.is_query && terms.id[0].startsWith("dropped."));
  const top = Number(terms.top ?? HITS);
  const more = found.hits.length >= top && top < MOST_HITS &&
    h("a.button.more", { href: changed({ top: Math.min(top + HITS, MOST_HITS) }), "data-key": "more" }, "Show more");
  const unfiltered = changed({ where: [], other_documents: false, group: null });
  return [
    cautions([...found.warnings, archive.caution]),
    found.too_little_ink && h("p.caution", "There is too little writing here to rely on the hits. Use a few lines or more."),
    h(".hit.asked", strip(terms.id[0], signal, terms.region),
      h(".about", h("h2", terms.id.length > 1 ? `One of the ${terms.id.length} pages searched with`
        : terms.region ? "The region searched with" : "The page searched with"),
        h("p.quiet", "Every strip is brought to one script size."),
        own && h("p", "It is in the archive, as ", h("a", { href: changed({ id: own.id }) }, pageName(own)), "."))),
    hits.length
      ? h("ol.hits", hits.map((hit, place) => hitCard(hit, place + 1, terms, changed, signal)))
      : terms.where.length || terms.other_documents
        ? state("No other page is left", "Take a filter away.", h("a.button", { href: unfiltered }, "Clear the filters"))
        : state("The archive has no other page", "Add more scans to search among.", h("a.button", { href: link("archive") }, "Add scans")),
    more,
  ];
}

function hitCard(hit, rank, terms, changed, signal) {
  const comparison = link("compare", { a: terms.id[0], b: hit.id, region: terms.region, listed: terms.id.length === 1 && hit.strength });
  const narrowed = (...parts) => changed({ where: [...new Set([...terms.where, condition(...parts)])] });
  return h("li.hit",
    h("a", { href: comparison, tabindex: -1, "aria-hidden": true }, strip(hit.id, signal)),
    h(".about",
      h(".verdict", h("span.rank", String(rank)),
        hit.same_page ? h("span.strength", "Another scan of this page") : strength(hit.strength),
        h("span.distance", { title: "Its distance. It orders this list, and is no probability." }, hit.distance.toFixed(3))),
      h("p.quiet", hit.same_page ? "So it is no evidence of a hand." : archive.strengths[hit.strength]?.meaning),
      h(".source", h("h2", pageName(hit)), folder(hit)),
      metadata(hit, (column, value) => narrowed(column, "=", value)), littleInk(hit),
      h(".actions",
        h("a", { href: comparison, title: terms.id.length > 1 && "With the first of the pooled pages" }, "Compare"),
        h("a", { href: changed({ id: hit.id, region: null, top: null, where: [] }) }, "Search from this"),
        h("a", { href: narrowed("document", "!=", hit.document) }, "Not this document"))));
}

function refusal(error, terms, changed) {
  return failure(error,
    terms.region && h("a.button", { href: changed({ region: null }) }, "Use the whole page"),
    terms.where.length > 0 && h("a.button", { href: changed({ where: [] }) }, "Clear the filters"),
    h("a.button", { href: link("search") }, "New search"));
}
