// The bar that narrows a hit list. `changed(terms)` is the address of the search with those terms.

import { archive, get } from "./api.js";
import { cancelButton, dialog, h, put } from "./dom.js";
import { lastPart, segments } from "./parts.js";

const SIGNS = { "=": "is", "!=": "is not", ">=": "from", "<=": "up to", ">": "after", "<": "before" };

/** The space keeps a value such as "<unknown>" apart from the sign. */
export const condition = (column, sign, value) => `${column}${sign}${/^[<=>]/.test(value) ? " " : ""}${value}`;

export function filterBar(terms, changed) {
  const groups = new Set(["document", ...archive.columns.filter((name) => name === "writer"), terms.group || "document"]);
  const others = h("button", {
    "aria-pressed": terms.other_documents, "data-key": "others",
    onclick: () => (location.hash = changed({ other_documents: !terms.other_documents })),
  }, "Other documents only");
  return h(".toolbar",
    h("span.labelled", h("span.quiet", "One hit per"), segments("One hit per", [
      ["page", changed({ group: null }), !terms.group],
      ...[...groups].map((group) => [group, changed({ group }), group === terms.group]),
    ])),
    others,
    h("button", { onclick: () => askForFilter(terms, changed), "data-key": "filter" }, "Filter…"),
    terms.where.map((text) => {
      const [, column, sign, value] = text.match(/(.+?)(<=|>=|!=|<|>|=)(.*)/s) ?? [, text, , ""];
      const href = changed({ where: terms.where.filter((other) => other !== text) });
      return h("a.chip", { href, title: "Remove this filter" },
        h("span", h("bdi", column), ` ${SIGNS[sign] ?? ""} `,
          h("bdi", (column === "document" ? lastPart(value) : value) || "empty")), "×");
    }));
}

/** A field that suggests the values that a column has. */
export function valueField(column, attributes) {
  const list = h("datalist", { id: "values" });
  const suggest = async () => {
    const values = await get("view/values", { column: column(), contains: field.value }).catch(() => []);
    put(list, values.map((value) => h("option", { value })));
  };
  const field = h("input", {
    list: "values", dir: "auto", autocomplete: "off", oninput: suggest, onfocus: suggest, ...attributes,
  });
  return [field, list];
}

function askForFilter(terms, changed) {
  const columns = archive.columns.toSorted((a, b) => (a === "document") - (b === "document"));
  const column = h("select", columns.map((name) => h("option", { value: name }, name)));
  const sign = h("select", Object.entries(SIGNS).map(([value, words]) => h("option", { value }, words)));
  const [value, suggestions] = valueField(() => column.value);
  dialog("Filter the hits", [
    h(".fields", h("label.field", "Column", column), h("label.field", "Test", sign), h("label.field", "Value", value)),
    suggestions,
    h("p.quiet", "Ranges take numbers, or dates like 1914-09-02."),
    h(".buttons", h("button.primary", "Filter"),
      h("button", { value: "group" }, "One hit per value"),
      cancelButton()),
  ], async (action) => {
    if (action === "group") return (location.hash = changed({ group: column.value }));
    const where = [...terms.where, condition(column.value, sign.value, value.value)];
    // A condition that the service refuses is mended here.
    await get("pages", { where, limit: 1 });
    location.hash = changed({ where });
  });
}
