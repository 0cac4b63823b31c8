// A stack's operations: who asked for each, what it changed, and how it went.

import { h } from "../dom.js";
import { date, roundDuration, words } from "../format.js";
import { pathTo } from "../model/links.js";
import { pastOperation } from "../model/operation.js";
import { link } from "../route.js";
import { offered, planButton } from "./actions.js";
import { changeOf, stackChanges } from "./changes.js";
import { badge, facts, loading, problem, table, whenLoaded } from "./parts.js";
import { timeline } from "./timeline.js";

const keyOf = (entry) => `${entry.revision}.${entry.action}.${entry.time}`;
const authorOf = (entry) => entry.author ?? entry.author_id ?? "Latent";
const causeOf = (entry) =>
  entry.cause === "plan" ? "from a saved plan" : entry.detail || (entry.cause !== "request" && entry.cause);
const counted = ({ counts }) =>
  Object.entries(counts)
    .filter(([, number]) => number)
    .map(([kind, number]) => `${number.toLocaleString()} ${kind}`)
    .join(", ");

export function historyTab(context) {
  const { tree, route } = context;
  return whenLoaded(tree.extra(pathTo(tree.root, "history")), ({ history }) => {
    const entry = history.find((each) => keyOf(each) === route.at);
    if (entry) return operation(context, history, entry);
    const headings = ["Revision", "Operation", "By", "Changes", "Began"];
    return [
      route.at && problem("That operation is no longer kept."),
      table(
        "history stacking",
        headings,
        history.map((each) => row(route, each)),
        { "data-roving": true },
      ),
    ];
  });
}

function row(route, entry) {
  const href = link(route, { at: keyOf(entry), resource: null });
  return h(
    "tr",
    { "data-key": keyOf(entry) },
    h("th", { scope: "row" }, h("a", { href, "data-item": true, tabindex: -1 }, `Revision ${entry.revision}`)),
    h("td", null, badge(`${entry.action}_${entry.status}`), h("p", { class: "muted" }, causeOf(entry))),
    h("td", null, authorOf(entry)),
    h("td", null, counted(entry) || "None"),
    h("td", { class: "muted" }, date(entry.time)),
  );
}

function operation(context, history, entry) {
  const { tree, route, refresh } = context;
  const began = Date.parse(entry.time) / 1000;
  const twins = history
    .slice(history.indexOf(entry) + 1)
    .filter((each) => each.action === entry.action && each.time === entry.time);
  if (began < tree.history.since) {
    tree.history.since = began;
    refresh();
  }
  const known = tree.history.reaches(began) && tree.events.length === tree.history.events.length;
  const past = known && tree.derived(`past ${route.at}`, () => pastOperation(tree, entry, twins.length));
  const current = entry.revision === history[0].revision && entry.status === "COMPLETE";
  const returns = entry.can_return && !current && offered(context).includes("update");
  const back =
    returns &&
    planButton(context, `Go back to revision ${entry.revision}`, "POST", ["rollback"], { revision: entry.revision });
  return [
    h(
      "div",
      { class: "sheet", "data-key": "operation" },
      h("a", { href: link(route, { at: null, q: null, only: null, resource: null }) }, "All operations"),
      h(
        "div",
        { class: "heading" },
        h("h2", null, `Revision ${entry.revision}`),
        badge(`${entry.action}_${entry.status}`),
        h("div", { class: "actions" }, back),
      ),
      facts("beside", [
        ["By", authorOf(entry)],
        ["Cause", causeOf(entry) || words(entry.cause)],
        ["Began", date(entry.time)],
        ["Took", entry.end_time && roundDuration(Math.max(Date.parse(entry.end_time) / 1000 - began, 1))],
        ["Changes", counted(entry) || "None"],
      ]),
      entry.status === "FAILED" && h("p", { class: "reason error" }, entry.reason),
      whenLoaded(tree.extra(pathTo(tree.root, "history", entry.revision)), (reply) => changes(reply, entry)),
    ),
    h("div", { class: "ruled", "data-key": "timeline" }, known ? timeline(context, past) : loading()),
  ];
}

function changes({ operations, stack_changes }, entry) {
  const { resources } = operations.find((each) => keyOf(each) === keyOf(entry)) ?? entry;
  const left = Object.values(entry.counts).reduce((sum, each) => sum + each, 0) - resources.length;
  const remarks = (each) => [
    each.failed && "It failed.",
    each.moved_from && `It was ${each.moved_from.join(" / ")}.`,
    each.reason && `Because ${each.reason}.`,
  ];
  return [
    entry.author && entry.action !== "ROLLBACK" && stackChanges(stack_changes),
    resources.map((each) => changeOf({ ...each, kind: each.change, changes: each.changes ?? [] }, remarks(each))),
    left > 0 && h("p", { class: "muted" }, `And ${left.toLocaleString()} more, of which only the count is kept.`),
  ];
}
