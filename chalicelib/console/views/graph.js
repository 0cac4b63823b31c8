// The dependency graph of one stack.

import { classes, h } from "../dom.js";
import { byName, count, shortType, words } from "../format.js";
import { toneIn } from "../model/cause.js";
import { layout } from "../model/layout.js";
import { resourceRows } from "../model/resources.js";
import { ranked } from "../model/search.js";
import { toneOf } from "../model/status.js";
import { link, linkToResource } from "../route.js";
import { empty, filterBox, icon } from "./parts.js";
import { resourcesTab } from "./resources.js";

const ROOMY = { width: 192, height: 54, gapX: 45, gapY: 20 };
const DENSE = { width: 132, height: 26, gapX: 40, gapY: 6 };
const DENSE_FROM = 100; // Resources.
const MOST = 2000; // Beyond this a graph shows nothing that a table does not, and is slow to draw.
const NESTED_MATCHES = 8;
const MARGIN = 28;
const LEGEND = {
  done: "Complete",
  busy: "In progress",
  failed: "Failed",
  stopped: "Stopped",
  idle: "Suspended",
  waiting: "Not started",
};

let kept = {}; // The last layout: statuses change far more often than the shape.

export function graphTab(context) {
  const { tree, here, view, route } = context;
  if (tree.resourcesOf(here.id).size > MOST) return resourcesTab(context);
  const resources = [...tree.resourcesOf(here.id).values()].sort((a, b) => byName(a.name, b.name));
  if (!resources.length) return empty("No resources", "This stack holds nothing.");
  const box = resources.length < DENSE_FROM ? ROOMY : DENSE;
  // The page's width, less its padding, the card's border and a scroll bar.
  const room = Math.min(innerWidth, 1480) - 2 * (32 + MARGIN) - 18;
  const { places, lines, width, height } = placed(resources, box, room);
  const zoom = view.zoom ?? (box === DENSE ? 1 : Math.max(0.8, Math.min(1, room / width)));
  const matching = view.filter ? ranked(view.filter, resourceRows(tree, here.id)) : [];
  // A nested stack stands for the matches that it holds.
  const found = new Set(matching.map((each) => each.path[route.inside.length]));
  const marks = (each) => ({ found: !view.filter || found.has(each.name), best: each === matching[0]?.resource });
  const inReadingOrder = resources.toSorted((a, b) => (lines.length ? places.get(a.name).x - places.get(b.name).x : 0));
  const size = (scale) => `width: ${width * scale}px; height: ${height * scale}px`;
  const strokes = lines.map((line) => stroke(line, box, tree.resourcesOf(here.id), route.resource));
  return [
    toolbar(context, zoom, resources, matching),
    nestedMatches(context, matching),
    h(
      "div",
      { class: "canvas", "data-key": "canvas", style: `padding: ${MARGIN}px` },
      h(
        "div",
        { class: "extent", style: size(zoom) },
        h(
          "div",
          {
            class: classes("graph", box === DENSE && "dense"),
            style: `${size(1)}; scale: ${zoom}; --width: ${box.width}px; --height: ${box.height}px`,
            "data-roving": true,
          },
          h("svg", { class: "lines", width, height, "aria-hidden": "true" }, strokes),
          inReadingOrder.map((each) => node(context, each, places.get(each.name), marks(each))),
        ),
      ),
    ),
  ];
}

function placed(resources, box, room) {
  const names = new Set(resources.map((each) => each.name));
  const needs = resources.map((each) => [each.name, [...new Set(each.needs)].filter((name) => names.has(name))]);
  const shape = JSON.stringify([needs, room]);
  if (kept.shape !== shape) kept = { shape, ...layout(new Map(needs), box, room) };
  return kept;
}

function nestedMatches({ route, here }, matching) {
  const inner = matching.filter((each) => each.resource.stack !== here.id);
  const named = (each) =>
    h("a", { href: linkToResource(route, each.path), "data-best": each === matching[0] }, each.label);
  const rest = inner.length - NESTED_MATCHES;
  return (
    inner.length > 0 &&
    h(
      "p",
      { class: "names matches", "data-key": "matches" },
      "In nested stacks:",
      inner.slice(0, NESTED_MATCHES).map(named),
      rest > 0 &&
        h("a", { href: link(route, { tab: "resources", q: route.q, resource: null }) }, `and ${count(rest, "other")}`),
    )
  );
}

function toolbar({ tree, view }, zoom, resources, matching) {
  const tally = (tone) => resources.filter((each) => toneIn(tree, each) === tone).length;
  const legend = Object.entries(LEGEND).map(
    ([tone, label]) =>
      tally(tone) > 0 &&
      h("span", { class: tone }, icon(tone), `${tally(tone).toLocaleString()} ${label.toLowerCase()}`),
  );
  const button = (label, key, text, to) =>
    h(
      "button",
      { class: "plain", "aria-label": label, "aria-keyshortcuts": key, onclick: () => view.set({ zoom: to }) },
      text,
    );
  return h(
    "div",
    { class: "toolbar" },
    filterBox(view, "Find a resource"),
    h("div", { class: "legend" }, view.filter ? `${count(matching.length, "resource")} found` : legend),
    button("Zoom out", "-", "−", Math.max(zoom / 1.25, 0.1)),
    button(`${Math.round(zoom * 100)}%, reset the zoom`, "0", `${Math.round(zoom * 100)}%`, null),
    button("Zoom in", "+", "+", Math.min(zoom * 1.25, 2)),
  );
}

function stroke({ from, to, points }, box, resources, selected) {
  let d = `M${points[0].x + box.width} ${points[0].y}`;
  points.slice(1).forEach(({ x, y, name }, index) => {
    // It runs straight for the last few pixels, where the arrowhead is.
    const middle = (points[index].x + box.width + x - 8) / 2;
    d += `C${middle} ${points[index].y} ${middle} ${y} ${x - 8} ${y}`;
    d += name === null ? `h${box.width + 8}` : "h7m-4-3.5l4 3.5l-4 3.5";
  });
  return h("path", { d, class: classes(toneOf(resources.get(to).status), [from, to].includes(selected) && "chosen") });
}

function node({ tree, route, findings }, resource, { x, y }, { found, best }) {
  const { name, type, status, nested } = resource;
  const path = [...route.inside, name];
  const tone = toneIn(tree, resource);
  const joined = path.join("/");
  const flagged = findings.some((each) => `${each.resource_path}/`.startsWith(`${joined}/`));
  const open = nested && link(route, { inside: path, resource: null });
  const inner = nested ? tree.within(nested.id) : [];
  const done = inner.filter((each) => ["done", "idle"].includes(toneOf(each.status))).length;
  const tally = done < inner.length ? `${done}/${inner.length}` : inner.length;
  const label = [
    name,
    type,
    tone === "stopped" ? "Stopped" : words(status),
    nested && `holds ${count(inner.length, "resource")}`,
    flagged && "has a finding",
  ];
  return h(
    "div",
    {
      class: classes("node", tone, nested && "nested", !found && "faded"),
      style: `left: ${x}px; top: ${y}px`,
      "data-key": name,
    },
    h(
      "a",
      {
        class: classes("face", !found && "faded"),
        href: link(route, { resource: name }),
        title: label.filter(Boolean).join(", "),
        "aria-current": name === route.resource && "true",
        "data-item": true,
        "data-best": best,
        "data-open": open,
        tabindex: -1,
      },
      icon(tone),
      h("span", { class: "label" }, h("strong", null, name), h("small", null, shortType(type))),
      flagged && icon("drift"),
      h("span", { class: "unseen" }, label.slice(2).filter(Boolean).join(", ")),
    ),
    nested &&
      h(
        "a",
        { class: "opener", href: open, tabindex: -1, "aria-label": `Open ${name}, ${tally}`, "data-key": "opener" },
        tally,
        icon("open"),
      ),
  );
}
