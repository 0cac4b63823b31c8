// The last operation as bars against time, with its critical path.

import { classes, h } from "../dom.js";
import { count, duration, moment, roundDuration, words } from "../format.js";
import { now } from "../http.js";
import { criticalPath } from "../model/critical.js";
import { lastOperation } from "../model/operation.js";
import { filtered, searchable } from "../model/search.js";
import { toneOf } from "../model/status.js";
import { link } from "../route.js";
import { empty, filterBox, icon, moreButton } from "./parts.js";
import { addressOf, formerObject } from "./resource.js";

const STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400,
];

export const timelineTab = (context) => timeline(context, lastOperation(context.tree, context.here.id));

export function timeline(context, operation) {
  const { tree, route, view } = context;
  if (!operation) return empty("No operation to show", "It has not begun, or its events are no longer kept.");
  const present = Math.max(now(), tree.events.at(-1).time);
  const { start, end, actions, spans } = operation;
  const title = words(actions.join(", then "));
  if (!spans.length) return empty(title, end ? "No resource needed any work." : "No resource has begun yet.");
  const path = tree.derived("critical path", () => criticalPath(tree, operation.top, operation.last), operation);
  const criticalOnly = route.only === "critical";
  const total = Math.max(
    spans.reduce((most, span) => Math.max(most, span.end ?? present), end ?? present) - start,
    0.01,
  );
  const scale = { present, percent: (seconds) => `${(100 * seconds) / total}%`, start };
  const rows = tree.derived("timeline rows", () => flatten(tree, operation.top, 0), operation);
  const all = filtered(view.filter, rows).filter(({ span }) => !criticalOnly || path.has(span));
  // However long the list, the path and the failures are on it.
  const shown = all.filter(({ span }, index) => index < view.rows || path.has(span) || toneOfSpan(span) === "failed");
  const toggle = {
    type: "checkbox",
    held: { checked: criticalOnly },
    onchange: (event) => view.refine({ only: event.target.checked && "critical" }),
  };
  return [
    h(
      "div",
      { class: "toolbar" },
      filterBox(view, "Filter the timeline"),
      h(
        "p",
        { class: "legend" },
        h("strong", null, title),
        `${duration((end ?? present) - start)}${end ? "" : " so far"}, from ${moment(start)}`,
      ),
      h("label", { class: "toggle" }, h("input", toggle), h("span", { class: "swatch" }), "Critical path only"),
    ),
    h(
      "div",
      { class: "timeline", "data-roving": true, "data-key": "timeline" },
      axis(total, scale),
      shown.map(({ span, depth }) => row(context, span, { depth, critical: path.has(span), usual: actions[0] }, scale)),
    ),
    shown.length < all.length && moreButton(`Show more of the ${count(all.length - shown.length, "other")}`, view.more),
  ];
}

const toneOfSpan = (span) => (span.aborted ? "stopped" : toneOf(span.status));

const flatten = (tree, spans, depth) =>
  spans.flatMap((span) => {
    const texts = [tree.pathOf(span).join("/"), span.status, words(span.status), span.replaces ? "replace" : ""];
    return [{ ...searchable([], texts, span.physicalId), span, depth }, ...flatten(tree, span.inner, depth + 1)];
  });

function axis(total, { percent }) {
  const most = innerWidth < 860 ? 3 : 8;
  const step = STEPS.find((each) => total / each <= most) ?? total / most;
  const ticks = Array.from({ length: Math.floor(total / step) + 1 }, (_, index) => index * step);
  const label = (at) => (at ? roundDuration(at) : "0");
  const marks = ticks.map((at) => h("span", { style: `left: ${percent(at)}` }, label(at)));
  return h("div", { class: "axis", "aria-hidden": "true" }, h("div", { class: "track" }, marks));
}

function row({ tree, route, here }, span, { depth, critical, usual }, { present, percent, start }) {
  const seconds = (span.end ?? present) - span.start;
  const path = tree.pathOf(span);
  const own = span.stack === here.id;
  const nested = tree.resourcesOf(span.stack).get(span.name)?.nested;
  const object = formerObject(tree, span);
  const doing = span.replaces
    ? `replace: ${span.action.toLowerCase()}`
    : span.action !== usual && span.action.toLowerCase();
  const label = `${path.join(" / ")}, ${span.replaces ? "replace, " : ""}${span.aborted ? "Stopped" : words(span.status)}, ${duration(seconds)}${critical ? ", on the critical path" : ""}`;
  return h(
    "a",
    {
      class: classes("span", toneOfSpan(span), critical && "critical"),
      href: own ? link(route, { resource: span.name, object }) : addressOf(tree, route, span),
      title: label,
      "aria-current": own && span.name === route.resource && (object ?? null) === route.object && "true",
      "data-key": span.first,
      "data-item": true,
      "data-open": nested && link(route, { inside: path, resource: null }),
      tabindex: -1,
    },
    h(
      "span",
      { class: "who", style: `--depth: ${depth}` },
      icon(toneOfSpan(span)),
      h("span", { class: "name" }, depth ? span.name : path.slice(route.inside.length).join(" / ")),
      doing && h("small", null, doing),
    ),
    h(
      "span",
      { class: "track" },
      h("span", { class: "length", style: `left: ${percent(span.start - start)}; width: ${percent(seconds)}` }),
    ),
    h("span", { class: "took" }, duration(seconds)),
    h("span", { class: "unseen" }, label),
  );
}
