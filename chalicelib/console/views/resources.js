// Every resource in a stack and below it, as a table.

import { h } from "../dom.js";
import { count } from "../format.js";
import { keyOf } from "../model/operation.js";
import { resourceRows } from "../model/resources.js";
import { filtered, ranked, sorted } from "../model/search.js";
import { link } from "../route.js";
import { copyable } from "./copy.js";
import { empty, filterBox, moreButton, toned } from "./parts.js";
import { sortable } from "./sortable.js";

const COLUMNS = [
  { key: "name", label: "Name", value: (row) => row.label },
  { key: "type", label: "Type", value: (row) => row.resource.type },
  { key: "status", label: "Status", value: (row) => row.said },
  { key: "id", label: "Id", value: (row) => row.resource.physicalId },
];

export function resourcesTab(context) {
  const { tree, here, route, view } = context;
  const all = resourceRows(tree, here.id);
  if (!all.length) return empty("No resources", "This stack holds nothing.");
  const ordered = tree.derived(`sorted ${here.id} ${route.sort}`, () => sorted(route.sort, COLUMNS, all), all);
  const best = ranked(view.filter, ordered);
  const found = route.sort ? filtered(view.filter, ordered) : best;
  const isSelected = (row) => row.path.slice(route.inside.length).join("/") === route.resource;
  const shown = found.filter((row, index) => index < view.rows || (route.resource !== null && isSelected(row)));
  const tally = `${view.filter ? `${found.length.toLocaleString()} of ` : ""}${count(all.length, "resource")}`;
  const drawn = shown.map((each) => row(route, each, isSelected(each), Boolean(view.filter) && each === best[0]));
  return [
    h(
      "div",
      { class: "toolbar", "data-key": "toolbar" },
      filterBox(view, "Name, type, status or id"),
      h("p", { class: "legend" }, tally),
    ),
    shown.length ? sortable(context, "resources", COLUMNS, drawn) : empty("No resource matches", ""),
    shown.length < found.length && moreButton("Show more", view.more),
  ];
}

function row(route, { resource, path, label, known, tone, said }, selected, best) {
  const { physicalId: id, nested } = resource;
  const opener = {
    href: link(route, { resource: path.slice(route.inside.length).join("/") }),
    "aria-current": selected && "true",
    "data-item": true,
    "data-best": best,
    "data-open": nested && link(route, { inside: path, resource: null }),
    tabindex: -1,
  };
  return h(
    "tr",
    { "data-key": keyOf(resource) },
    h("th", { scope: "row" }, h("a", opener, label), known && h("p", { class: "muted clipped", title: known }, known)),
    h("td", { class: "muted" }, resource.type),
    h("td", null, toned(tone, said)),
    h(
      "td",
      { class: "wide" },
      id && copyable(`the id of ${label}`, h("code", { class: "clipped" }, id), id, { tabindex: -1 }),
    ),
  );
}
