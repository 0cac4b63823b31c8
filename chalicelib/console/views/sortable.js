// A table whose headings sort it.

import { h } from "../dom.js";

/** Each column has a `key`, a `label`, and the `value` that it sorts by, if it sorts. */
export function sortable({ route, view }, name, columns, rows) {
  const heading = ({ key, label, value }) => {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[route.sort];
    const onclick = () => view.refine({ sort: route.sort === key ? `-${key}` : key });
    const button = value && h("button", { type: "button", class: "sorter", onclick }, label);
    return h(
      "th",
      { scope: "col", class: `by-${key}`, "aria-sort": typeof order === "string" && order },
      button || label,
    );
  };
  return h(
    "table",
    { class: `${name} stacking sortable`, "data-roving": true },
    h("thead", null, h("tr", null, columns.map(heading))),
    h("tbody", null, rows),
  );
}
