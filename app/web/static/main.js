// Opens the view that the address names.

import { archive, refreshArchive, signIn, signOut } from "./api.js";
import { archiveView } from "./archive.js";
import { changesView } from "./changes.js";
import { compareView } from "./compare.js";
import { h, put } from "./dom.js";
import { groupsView } from "./groups.js";
import { failure, holdings, state } from "./parts.js";
import { current, link, note } from "./routing.js";
import { listenForScans } from "./scans.js";
import { searchView } from "./search.js";
import { writersView } from "./writers.js";

/** Each gives its element once its first data has come. Until then the view before stays. */
const VIEWS = new Map([
  ["search", searchView],
  ["compare", compareView],
  ["hands", writersView],
  ["hands/groups", groupsView],
  ["hands/changes", changesView],
  ["archive", archiveView],
]);

const main = document.querySelector("main");
let opening, subject, admitted;

async function open() {
  opening?.abort();
  const { signal } = (opening = new AbortController());
  const { view, parameters } = current();
  main.ariaBusy = "true";
  let shown;
  try {
    admitted ||= (await signIn(), true);
    await refreshArchive(signal);
    const make = archive.status.indexed || view === "archive" ? VIEWS.get(view) ?? lost : emptyArchive;
    shown = await make(parameters, signal);
  } catch (error) {
    shown = failure(error, h("a.button", { href: link("search") }, "New search"));
  }
  if (signal.aborted) return;
  const focused = document.activeElement.dataset.key;
  const before = subject;
  subject = [view, ...["id", "region", "writer", "page", "document", "a", "b"].map((name) => parameters.get(name))].join();
  put(main, shown).ariaBusy = "false";
  frame(view);
  const heading = main.querySelector("h1");
  if (heading) heading.tabIndex = -1;
  const again = focused && main.querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (before) (again || heading)?.focus({ preventScroll: true });
  scrollTo(0, history.state?.scroll ?? (subject === before ? scrollY : 0));
}

function frame(view) {
  for (const tab of document.querySelectorAll(".bar nav a")) {
    const here = tab.hash === link(view.split("/")[0]);
    tab.ariaCurrent = here ? "page" : null;
    const names = [...main.querySelectorAll(".query h2, .pane h2, h1 bdi")].map((name) => name.textContent);
    if (here) document.title = [...names, tab.textContent, "samehand"].join(" · ");
  }
  if (archive.status) holdings();
}

const emptyArchive = () =>
  state("The archive has no pages yet", "Add some scans, and they can be searched at once.",
    h("a.button.primary", { href: link("archive") }, "Add scans"));

const lost = () => state("There is no such view", "Choose one from the bar above.");

let noting;
addEventListener("scroll", () => {
  clearTimeout(noting);
  noting = setTimeout(() => main.ariaBusy === "false" && note({ scroll: scrollY }), 100);
});
history.scrollRestoration = "manual";
addEventListener("hashchange", open);
document.getElementById("lock").addEventListener("click", signOut);
listenForScans();
open();
