// Archive: what it holds, what is on its way in, and what was left out and why.

import { archive, get, refreshArchive, send } from "./api.js";
import { count, h, number, pause, put, sentence } from "./dom.js";
import { folder, holdings, paged, pageName } from "./parts.js";
import { link } from "./routing.js";
import { storedPages, zone } from "./scans.js";

const POLL_MS = 1000;
const PROBLEMS = 24;
const LEFT_OUT = {
  failed: ["Failed", "These could not be read. Mend them, and ingest them again."],
  skipped: ["Skipped", "These hold nothing to search."],
};

// Uploads go on, and stay listed, while other views are open.
const uploads = h("ol.rows.uploads", { "aria-label": "Uploads" });
let queue = Promise.resolve();
let waiting = 0;
addEventListener("beforeunload", (event) => waiting && event.preventDefault());

export async function archiveView(parameters, signal) {
  const live = h("");
  const latest = () => archive.status.indexed > 0 &&
    storedPages("Latest pages", parameters, signal, (id) => link("search", { id }));
  const makers = { failed: () => leftOut("failed", signal), skipped: () => leftOut("skipped", signal), indexed: latest };
  const sections = Object.entries(makers).map(([result, make]) => ({ result, make, element: h("") }));

  const update = () => {
    put(live, figures(), archive.ingestions.map(ingestion),
      archive.trouble && h("p.caution", `New commits cannot be read: ${archive.trouble}`));
    holdings();
    return Promise.all(sections.map(async (section) => {
      // A list is not replaced while it is in use, and the pages' pictures not during an ingestion.
      const busy = section.element.matches(":focus-within") || (section.result === "indexed" && archive.ingestions.length);
      if (section.count === archive.status[section.result] || (busy && section.count)) return;
      section.count = archive.status[section.result];
      put(section.element, await section.make());
    }));
  };
  await update();
  (async () => {
    while (await pause(POLL_MS), !signal.aborted) {
      if (document.hidden) continue;
      await refreshArchive(signal).then(update).catch((error) => put(live, figures(), h("p.caution", sentence(error.message))));
    }
  })();

  const invitation = [h("h2", "Add scans"), h("p", "Drop them here. They are kept in the archive.")];
  return h(".archive",
    h(".heading", h("h1", "Archive"), h("p.path", h("bdi", { dir: "ltr" }, archive.location))),
    live,
    archive.mayWrite ? zone(invitation, upload, { keeps: true }) : h("p.aside", "Your token may search and read, but not add scans."),
    uploads, sections.map((section) => section.element));
}

function figures() {
  const { indexed, too_little_ink, skipped, failed, removed } = archive.status;
  const figure = (value, name, alarming) => h(alarming && value ? ".alarming" : "", h("dd", number(value)), h("dt", name));
  return h("dl.figures", figure(indexed, "indexed"), figure(too_little_ink, "with little ink"),
    figure(skipped, "skipped"), figure(failed, "failed", true), figure(removed, "removed"));
}

function ingestion({ machine, done, expected, seconds }) {
  const minutes = Math.round((expected - done) * seconds / done / 60);
  return h(".ingestion",
    h("p", h("b", `Ingesting: ${number(done)} of ${count(expected, "page")}`),
      h("span.quiet", "on ", h("bdi", machine), done > 0 && seconds > 10 && `, ${minutes ? `about ${count(minutes, "minute")}` : "under a minute"} left`)),
    h("progress", { value: done || null, max: expected, "aria-label": "Ingestion" }));
}

async function leftOut(result, signal) {
  if (!archive.status[result]) return null;
  const row = (problem) => h("li.problem", h("", pageName(problem), folder(problem)), h("p", sentence(problem.reason)));
  const list = await paged("ul.rows", async (start = 0) => {
    const found = await get("view/problems", { result, start }, signal);
    return { items: found.map(row), next: start + PROBLEMS < archive.status[result] ? start + PROBLEMS : null };
  });
  const [title, advice] = LEFT_OUT[result];
  return h(`section.${result}`, h(".heading", h("h2", title), h("p.quiet", advice)), list);
}

function upload(files) {
  for (const file of files) {
    const outcome = h("p.quiet", "Waiting");
    const row = h("li.problem", { "aria-busy": true }, h("bdi.name", file.name), outcome);
    uploads.append(row);
    waiting++;
    queue = queue.then(async () => {
      put(outcome, "Adding…");
      const told = await send("pages", file).then(added, (error) => h("p.fault", sentence(error.message)));
      outcome.replaceWith(told);
      row.ariaBusy = "false";
      waiting--;
    });
  }
}

function added({ pages, new: fresh, problems, removed }) {
  return h("",
    h("p", fresh ? `Added ${count(fresh, "page")}. ` : "It was in the archive already. ",
      pages.length > 0 && h("a", { href: link("search", { id: pages[0].id }) }, "Search from it")),
    problems.map(({ page, reason }) => h("p.quiet", `Page ${page}: ${reason}`)),
    removed.length > 0 && h("p.quiet", `${count(removed.length, "page")} removed earlier stayed out.`));
}
