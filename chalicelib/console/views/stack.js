// A stack's page: its heading, the cause if it failed, and one of the tabs.

import { classes, h } from "../dom.js";
import { count, date, words } from "../format.js";
import { pathTo } from "../model/links.js";
import { toneOf } from "../model/status.js";
import { HOME, TABS, link } from "../route.js";
import { causeCard } from "./cause.js";
import { driftTab, healthOf } from "./drift.js";
import { eventsTab } from "./events.js";
import { graphTab } from "./graph.js";
import { outputsTab } from "./outputs.js";
import { badge, empty, facts, hints, loading, pollProblem, whenLoaded } from "./parts.js";
import { resourcePanel } from "./resource.js";
import { runningCard } from "./running.js";
import { timelineTab } from "./timeline.js";

const VIEWS = { graph: graphTab, timeline: timelineTab, events: eventsTab, outputs: outputsTab, drift: driftTab };

export function stackPage({ source: tree, route, view, error, refresh }) {
  const title = [route.name, ...route.inside].join(" / ");
  const above = [crumbs(route), pollProblem(error, tree.stack)];
  if (!tree.stack) return { title, body: [above, !error && loading()] };
  const here = tree.at(route.inside);
  if (!here) return { title, body: [above, empty("No such nested stack", "It has been deleted, or is not yet made.")] };
  const shown = route.inside.length ? tree.extra(pathTo(here), { resolve_outputs: false }) : { value: tree };
  const context = { tree, route, view, refresh, here, stack: shown.value?.stack, ...healthOf(tree, route) };
  const panel = route.resource !== null && resourcePanel(context);
  const body = [
    above,
    h(
      "div",
      { class: "summary", "data-key": "summary" },
      whenLoaded(shown, () => heading(context)),
    ),
    context.stack && causeCard(context),
    runningCard(context),
    tabs(context),
    h(
      "div",
      { class: classes("work", panel && "with-panel"), "data-key": "work" },
      h(
        "section",
        { class: "card", "aria-label": words(route.tab), "data-key": `${route.tab} ${here.id}` },
        VIEWS[route.tab](context),
      ),
      panel,
    ),
    hints(
      ["1–5", "tabs"],
      ["← ↑ ↓ →", "move"],
      ["Enter", "details"],
      ["O", "open nested"],
      ["U", "up"],
      ["/", "filter"],
      ["Esc", "close"],
    ),
  ];
  return { title, body };
}

function crumbs(route) {
  const names = ["Stacks", route.name, ...route.inside];
  const up = (level) => (level ? link(route, { inside: route.inside.slice(0, level - 1), resource: null }) : HOME);
  const items = names.map((name, level) =>
    level === names.length - 1
      ? h("span", { "aria-current": "page" }, name)
      : h("a", { href: up(level), "aria-keyshortcuts": level === names.length - 2 && "u" }, name),
  );
  return h("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, items);
}

function heading({ tree, route, here, stack }) {
  const resources = tree.within(here.id);
  return [
    h(
      "div",
      { class: "about" },
      h(
        "div",
        { class: "heading" },
        h("h1", null, route.inside.join(" / ") || route.name),
        badge(stack.stack_status, { role: "status" }),
      ),
      h("p", { class: "description" }, stack.description),
    ),
    facts("beside", [
      ["Resources", progress(resources)],
      [stack.updated_time ? "Changed" : "Created", date(stack.updated_time ?? stack.creation_time)],
      ["Owner", stack.stack_owner],
      ["Tags", stack.tags?.join(", ")],
    ]),
  ];
}

function progress(resources) {
  const tones = ["done", "idle", "failed", "busy", "waiting"];
  const counts = tones.map((tone) => resources.filter((each) => toneOf(each.status) === tone).length);
  const [settled, all] = [counts[0] + counts[1], resources.length];
  return [
    `${settled < all ? `${settled.toLocaleString()} of ` : ""}${all.toLocaleString()}`,
    h(
      "span",
      { class: "meter" },
      tones.map((tone, index) => h("span", { class: tone, style: `flex-grow: ${counts[index]}` })),
    ),
  ];
}

function tabs({ route, findings }) {
  const tab = (name, index) =>
    h(
      "a",
      {
        href: link(route, { tab: name, resource: null }),
        "aria-current": name === route.tab && "page",
        "aria-keyshortcuts": index + 1,
      },
      words(name),
      name === "drift" &&
        findings.length > 0 &&
        h("span", { class: "tally", title: count(findings.length, "finding") }, findings.length),
    );
  return h("nav", { class: "tabs", "aria-label": "Views", "data-key": "tabs" }, TABS.map(tab));
}
