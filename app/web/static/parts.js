// What several views show: a page's name, the strength of a match, lists, and states.

import { archive, download } from "./api.js";
import { count, h, put, sentence, working } from "./dom.js";
import { link, note, reload, remember } from "./routing.js";

export const lastPart = (path) => path.replace(/\/+$/, "").split("/").at(-1);

export function holdings() {
  put(document.getElementById("holdings"),
    h("bdi", { title: archive.location }, lastPart(archive.location)),
    ` · ${count(archive.status.indexed, "page")}`);
}

/** Many boxes hold a 0001.tif. An upload's folder is only its hash, and a IIIF image's name says nothing. */
export function pageName({ source, page }, withFolder) {
  const [name, box] = /^https?:/.test(source) ? [source.replace(/(\/[^/]*){3}\/default\.\w+$/, "")] : source.split("/").reverse();
  const before = withFolder && box && !/^[\da-f]{64}$/.test(box) && h("span.box.quiet", h("bdi", box), "\u200e / ");
  return h("span.name", { title: source }, before, h("bdi", name), page > 1 && h("span.quiet", `, page ${page}`));
}

export function folder({ source }) {
  const path = source.slice(0, source.lastIndexOf("/") + 1);
  const uploaded = /\/uploads\/[\da-f]{64}\/$/.test(path);
  return path && h("p.path", { title: source }, h("bdi", { dir: "ltr" }, uploaded ? "uploaded" : path));
}

/** With `linked`, each value leads where that says. */
export function metadata(page, linked) {
  const cells = Object.entries(page.metadata).map(([column, value]) => {
    const content = [h("bdi.quiet", column), " ", h("bdi", value)];
    return h("li", { title: value },
      linked ? h("a", { href: linked(column, value), title: "Show only these" }, content) : content);
  });
  return cells.length > 0 && h("ul.cells", cells);
}

export function strength(grade) {
  return grade && h(`span.strength.${grade}`, h("i", { "aria-hidden": true }), archive.strengths[grade].name);
}

export const littleInk = (page) =>
  page.too_little_ink && h("p.caution", "Too little writing to rely on.");

export const cautions = (warnings = []) => warnings.filter(Boolean).map((text) => h("p.caution", sentence(text)));

export function state(title, advice, ...actions) {
  return h(".state", h("h2", title), h("p.quiet", advice), h(".buttons", actions));
}

export function failure(error, ...actions) {
  const again = h("button", { onclick: reload }, "Try again");
  const made = error.message.startsWith("no indexed page")
    ? state("This page is not in the archive", "It was removed, or the link is to another archive.", actions)
    : state("That did not work", sentence(error.message), again, actions);
  made.role = "alert";
  return made;
}

export const reportButton = (kind, terms) =>
  h("button", { onclick: working(() => download(`view/report/${kind}`, terms, `samehand-${kind}.html`)) }, "Save report");

/** Links of which one holds. Each choice is [text, address, whether it holds]. */
export function segments(label, choices) {
  return h(".segments", { role: "group", "aria-label": label },
    choices.map(([text, href, holds]) =>
      h("a", { href, "aria-current": holds || null, "data-key": `${label} ${text}` }, h("bdi", text))));
}

/** A list that grows. `load(start)` gives `{items, next}`, and is first called with nothing. */
export async function paged(name, load, empty) {
  const list = h(name);
  const more = h("button.more", { onclick: working(showMore) }, "Show more");
  let next, loads = 0;
  async function extend(start) {
    const found = await load(start);
    list.append(...found.items);
    more.hidden = (next = found.next) == null;
    loads++;
    return found.items[0];
  }
  async function showMore() {
    (await extend(next))?.querySelector("a, button")?.focus({ preventScroll: true });
    note({ [name]: loads });
  }
  // After Back, or a change to the archive, the list is as long as it was.
  do await extend(next);
  while (next != null && loads < history.state?.[name]);
  return list.children.length ? h("", list, more) : empty;
}

/** A field, and the results that `find(text)` gives for it. */
export async function finder(label, parameters, find) {
  const results = h("", await find(parameters.get("find") ?? ""));
  let typed = 0;
  const oninput = () => {
    const turn = ++typed;
    results.ariaBusy = "true";
    setTimeout(async () => {
      if (turn !== typed || !field.isConnected) return;
      remember("find", field.value);
      const found = await find(field.value).catch(failure);
      if (turn === typed) put(results, found).ariaBusy = "false";
    }, 150);
  };
  const field = h("input.find", {
    type: "search", dir: "auto", placeholder: label, "aria-label": label, maxlength: 200,
    value: parameters.get("find"), oninput,
  });
  return { field, results };
}
