// A stack's page: its heading, the cause if it failed, and one of the tabs.

import { classes, h } from "../dom.js";
import { count, date, remark, words } from "../format.js";
import { pathTo } from "../model/links.js";
import { toneOf } from "../model/status.js";
import { ACTIONS, TABS, link, linkToPage, linkToRoot } from "../route.js";
import { actionBar, waitingAtHooks } from "./actions.js";
import { causeCard } from "./cause.js";
import { copyable } from "./copy.js";
import { driftTab, healthOf } from "./drift.js";
import { eventsTab } from "./events.js";
import { graphTab } from "./graph.js";
import { historyTab } from "./history.js";
import { outputsTab } from "./outputs.js";
import { badge, crumbs, empty, facts, hints, loading, notice, pollProblem, problem, whenLoaded } from "./parts.js";
import { resourcePanel } from "./resource.js";
import { resourcesTab } from "./resources.js";
import { reviewTab } from "./reviews.js";
import { runningCard } from "./running.js";
import { templateTab } from "./template.js";
import { timelineTab } from "./timeline.js";

const VIEWS = {
  graph: graphTab,
  resources: resourcesTab,
  timeline: timelineTab,
  events: eventsTab,
  history: historyTab,
  template: templateTab,
  outputs: outputsTab,
  drift: driftTab,
};
const NAMED = 3;

export function stackPage({ source: tree, route, view, access, error, refresh }) {
  const title = [route.name, ...route.inside].join(" / ");
  const above = [trail(route), pollProblem(error, tree.stack)];
  if (!tree.stack) return { title, body: [above, glimpse(tree, route), !error && loading()] };
  const here = tree.at(route.inside);
  if (!here) {
    const events = h("a", { href: linkToRoot(route, "events", { q: route.inside.join("/") }) }, "See its events");
    return { title, body: [above, empty("No such nested stack", "It has been deleted, or is not yet made. ", events)] };
  }
  const acting = ACTIONS.includes(route.tab);
  const shown = route.inside.length ? tree.extra(pathTo(here), { resolve_outputs: false }) : { value: tree };
  const context = { tree, route, view, access, refresh, here, stack: shown.value?.stack, ...healthOf(tree, route) };
  const panel = route.resource !== null && resourcePanel(context);
  const body = [
    above,
    h(
      "div",
      { class: "summary", "data-key": "summary" },
      whenLoaded(shown, () => heading(context)),
    ),
    notices(context),
    !acting && view.failure && problem(view.failure),
    context.stack && causeCard(context),
    runningCard(context),
    h(
      "div",
      { class: "controls", "data-key": "controls" },
      tabs(context),
      !acting && !route.inside.length && actionBar(context),
    ),
    h(
      "div",
      { class: classes("work", panel && "with-panel"), "data-key": "work" },
      h(
        "section",
        { class: "card", "aria-label": words(route.tab), "data-key": `${route.tab} ${here.id}` },
        acting ? reviewTab(context) : VIEWS[route.tab](context),
      ),
      panel,
    ),
    hints(
      ["1–8", "tabs"],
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

function trail(route) {
  const up = (level) => link(route, { inside: route.inside.slice(0, level), resource: null });
  return crumbs(
    ["Stacks", linkToPage(route, "stacks")],
    ...[route.name, ...route.inside].map((name, level) => [name, up(level)]),
  );
}

/** What holds the stack up or back, such as a service that does not answer, or a hook. A failure has its own card. */
function notices({ tree, stack }) {
  const said = stack && toneOf(stack.stack_status) !== "failed" && remark(stack);
  const waiting = waitingAtHooks(tree);
  const named = waiting.slice(0, NAMED).map((each) => `${tree.pathOf(each).join(" / ")} (${each.hooks.join(", ")})`);
  const more = waiting.length > NAMED ? `, and ${count(waiting.length - NAMED, "other")}` : "";
  return [
    said ? notice("reason", said) : null,
    waiting.length > 0 && notice("hooks", `Waiting at a hook: ${named.join(", ")}${more}`),
  ];
}

/** A large stack takes seconds to read, and its status need not wait for that. */
const glimpse = ({ glimpse: stack }, route) =>
  stack && !route.inside.length && h("div", { class: "summary", "data-key": "summary" }, heading({ route, stack }));

/** Without a `tree`, it does not count the resources. */
function heading({ tree, route, here, stack }) {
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
      [
        "Resources",
        tree &&
          progress(
            tree.derived(`tones ${here.id}`, () => Map.groupBy(tree.within(here.id), (each) => toneOf(each.status))),
            tree.within(here.id).length,
          ),
      ],
      [stack.updated_time ? "Changed" : "Created", date(stack.updated_time ?? stack.creation_time)],
      ["Owner", stack.stack_owner],
      ["Id", copyable("the stack's id", h("code", { title: stack.id }, stack.id.slice(0, 8)), stack.id)],
      ["Tags", stack.tags?.join(", ")],
    ]),
  ];
}

function progress(byTone, all) {
  const tones = ["done", "idle", "failed", "busy", "waiting"];
  const counts = tones.map((tone) => byTone.get(tone)?.length ?? 0);
  const settled = counts[0] + counts[1];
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
        href: name === "history" ? linkToRoot(route, name) : link(route, { tab: name, resource: null }),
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
