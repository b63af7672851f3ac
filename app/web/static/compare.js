// Compare: two pages side by side, and why they match.

import { archive, get } from "./api.js";
import { h, put, sentence } from "./dom.js";
import { cautions, littleInk, metadata, pageName, reportButton, state, strength } from "./parts.js";
import { pageAddress, strip } from "./pictures.js";
import { go, link } from "./routing.js";
import { holding, storedPages, turns, zone } from "./scans.js";
import { loadViewer, Viewer } from "./viewer.js";

const SIDES = ["a", "b"];
const SHAPE_SCALE = 2;
const LEGIBLE_SCALE = 0.42;
// These last from one comparison to the next.
const shown = { glow: true, ink: false, shapes: false, linked: true, tall: false };

export async function compareView(parameters, signal) {
  const terms = Object.fromEntries([...SIDES, "region"].map((name) => [name, parameters.get(name)]));
  if (!terms.a || !terms.b) return chooser(terms, parameters, signal);
  const [verdict, reasons] = ["view/compare", "view/reasons"]
    .map((path) => get(path, terms, signal).catch((error) => ({ error })));
  const [viewers] = await Promise.all([Promise.all(SIDES.map(async (side) => {
    const [page, outline] = await Promise.all([
      get(pageAddress(terms[side], ""), {}, signal),
      get(pageAddress(terms[side], "outline"), { region: side === "a" && terms.region }, signal).catch((error) => ({ error })),
    ]);
    return outline.error ? { side, page, ...outline } : new Viewer(page, outline, `Page ${side.toUpperCase()}`);
  })), loadViewer()]);
  const unusable = viewers.find((viewer) => viewer.error);
  if (unusable) return refusal(unusable, terms);

  const panes = h(".panes", viewers.map((viewer, place) => pane(viewer, SIDES[place], terms)));
  // This runs once the view is in the document.
  const opened = new Promise(requestAnimationFrame).then(() => signal.aborted || openAlike(viewers, signal));
  const later = (name, awaited, waiting, fill) => {
    const element = h(name, { "aria-busy": true }, h("p.quiet", waiting));
    awaited.then((found) =>
      (put(element, found.error ? h("p.caution", sentence(found.error.message)) : fill(found)).ariaBusy = "false"));
    return element;
  };
  return h(".compare",
    h(".heading", h("h1", "The same hand?"), later(".finding", verdict, "Weighing the evidence…", (found) => finding(found, parameters.get("listed"))),
      reportButton("comparison", terms)),
    toolbar(panes, viewers),
    panes,
    h("p.legend.quiet", h("i.for"), "draws the pages together", h("i.against"), "sets them apart"),
    later(".reasons", reasons, "Looking for alike shapes…", (found) => whyTheyMatch(found, viewers, opened)));
}

async function chooser(terms, parameters, signal) {
  const side = terms.a ? "b" : "a";
  const other = terms.a ?? terms.b;
  const chosen = other && (await get(pageAddress(other, ""), {}, signal));
  const invitation = [
    h("h1", other ? "Compare it with which page?" : "Compare two pages"),
    h("p", `Drop or paste the ${other ? "other" : "first"} scan, or choose a stored page.`),
  ];
  return h("",
    chosen && h(".hit.asked", strip(other, signal, terms.region),
      h(".about", h("h2", pageName(chosen.record)), metadata(chosen.record))),
    zone(invitation, holding((id) => go("compare", { ...terms, [side]: id }))),
    await storedPages("Stored pages", parameters, signal, (id) => link("compare", { ...terms, [side]: id })));
}

const replaced = (terms, side) => (id) => link("compare", { ...terms, [side]: id, region: side === "b" && terms.region });

function refusal({ side, page, error }, terms) {
  return state(pageName(page.record), sentence(error.message), turns(page, replaced(terms, side)),
    h("a.button", { href: replaced(terms, side)(null) }, "Choose another scan"));
}

function pane(viewer, side, terms) {
  const { record } = viewer.page;
  const region = side === "a" ? terms.region : null;
  const zoom = (text, label, act) =>
    h("button", { "aria-label": `${label}, page ${side.toUpperCase()}`, title: label, onclick: act }, text);
  const zoomBy = (factor) => () => viewer.viewport.zoomBy(factor).applyConstraints();
  return h(`figure.pane.${side}`,
    h("figcaption", h(`b.side.${side}`, side.toUpperCase()), h("h2", pageName(record, true), region && h("span.quiet", ", a region")),
      metadata(record),
      h(".actions",
        h("a", { href: link("search", { id: record.id, region }) }, "Search"),
        h("a", { href: replaced(terms, side)(null) }, "Change"))),
    h(".stage", viewer.element,
      h(".zooms", zoom("+", "Zoom in", zoomBy(1.6)), zoom("−", "Zoom out", zoomBy(1 / 1.6)),
        zoom("⌂", "Whole page", () => apart(() => viewer.viewport.goHome())))),
    viewer.page.pages > 1 && h(".buttons.turns",
      h("span.quiet", `Page ${record.page} of ${viewer.page.pages}`), turns(viewer.page, replaced(terms, side))),
    littleInk(record));
}

let leading = false;

/** Zooms that are made meanwhile are not passed on to the other page. */
function apart(act) {
  leading = true;
  act();
  leading = false;
}

async function openAlike(viewers, signal) {
  await Promise.all(viewers.map((viewer) => viewer.open(signal)));
  showWriting(viewers, true);
  viewers.forEach((viewer, place) => viewer.viewer.addHandler("zoom", ({ immediately }) => {
    if (shown.linked && !leading) apart(() => viewers[1 - place].setScale(viewer.scale, immediately));
  }));
}

function showWriting(viewers, immediately) {
  const fits = viewers.map(({ element, outline }) => 0.94 * element.clientWidth / outline.bounds[2]);
  const scale = Math.max(Math.min(...fits, 1), LEGIBLE_SCALE);
  apart(() => viewers.forEach((viewer) => viewer.lookAt(viewer.outline.bounds, scale, immediately)));
}

function toolbar(panes, viewers) {
  const toggle = (name, ...content) => {
    const set = (on) => panes.classList.toggle(`with-${name}`, (button.ariaPressed = shown[name] = on));
    const button = h("button", { onclick: () => set(!shown[name]) }, content);
    set(shown[name]);
    return button;
  };
  return h(".toolbar",
    toggle("glow", "Evidence"), toggle("ink", "Ink used"), toggle("shapes", "All shapes"),
    h("span.spacer"),
    toggle("tall", "Tall"),
    toggle("linked", "Zoom together"),
    h("button", { onclick: () => showWriting(viewers) }, "One script size"));
}

/** `listed` is the grade that the pair had in the hit list that led here. */
function finding({ comparison: found, ratio }, listed) {
  if (found.same_page) return h("p", h("b", "These seem to be scans of one page,"), " and so no evidence of a hand.");
  const regraded = found.strength && found.strength !== listed && archive.strengths[listed]?.meaning;
  return [
    found.likelihood_ratio
      ? [h("p", h("b", ratio.finding)), h("p.quiet", ratio.basis)]
      : [found.strength && h("p", strength(found.strength), ". ", archive.strengths[found.strength].meaning),
        regraded && h("p.quiet.regraded", "This replaces the hit list’s quicker grade, ", strength(listed), ". That took only the pages nearest A as strangers."),
        h("p.quiet", ratio.finding, " ", ratio.basis.replace("with `samehand label`", "under Hands"))],
    cautions([...found.warnings, archive.caution]),
  ];
}

function whyTheyMatch({ shapes, glows, shows, plots }, viewers, opened) {
  viewers.filter((_, place) => shows[place] === "ink").forEach(({ element }) =>
    element.closest(".pane").append(h("p.caution", "Stored ink: the scan is out of reach.")));
  glows.forEach((glow, place) => viewers[place].showReasons(glow, shapes.map((pair) => pair[place])));
  const visit = (pair, place) => async () => {
    await opened;
    apart(() => pair.forEach(({ window }, side) => viewers[side].visitShape(place, window, SHAPE_SCALE)));
    viewers[0].element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const plot = ({ title, note, svg }) => h("figure",
    h("figcaption", h("h3", title), SIDES.map((side) => h(`span.key.${side}`, side.toUpperCase()))),
    new DOMParser().parseFromString(svg, "image/svg+xml").documentElement, h("p.quiet", note));
  return [
    h("section",
      h("h2", "The most alike shapes"),
      h("p.quiet", shapes.length
        ? "A above, B below. Choose a pair to see it in place. Any two hands share a few, so judge how close and how unusual they are."
        : "None was found. They need a few words on each page, and pages in the archive."),
      h("ol.pairs", shapes.map((pair, place) => h("li",
        h("button", { onclick: visit(pair, place), "aria-label": `Show pair ${place + 1} in place` },
          pair.map(({ picture }, side) => h(`img.${SIDES[side]}`, { src: picture, alt: "" }))))))),
    h("section.plots", plots.map(plot)),
  ];
}
