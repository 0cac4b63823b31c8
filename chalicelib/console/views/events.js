// The events of a stack and of those nested in it, newest first.

import { h } from "../dom.js";
import { count, moment, words } from "../format.js";
import { filtered, searchable } from "../model/search.js";
import { badge, empty, filterBox, moreButton, table } from "./parts.js";
import { addressOf } from "./resource.js";

export function eventsTab({ tree, route, here, view, refresh }) {
  const all = tree.eventsWithin(here.id);
  const searchables = () =>
    all.map((event) => {
      const texts = [tree.pathOf(event).join("/"), event.status, words(event.status), event.reason];
      return { ...searchable([], texts, event.physicalId), event };
    });
  const found = view.filter
    ? filtered(view.filter, tree.derived(`event rows ${here.id}`, searchables)).map((each) => each.event)
    : all;
  const older = () => {
    tree.history.wanted = tree.events.length + 1;
    refresh();
  };
  const rows = found
    .slice(-view.rows)
    .reverse()
    .map((event) => row(tree, route, event));
  const tally = `${view.filter ? `${found.length.toLocaleString()} of ` : ""}${tree.history.whole ? "" : "the last "}`;
  return [
    h(
      "div",
      { class: "toolbar" },
      filterBox(view, "Filter events"),
      h("p", { class: "legend" }, tally + count(all.length, "event")),
    ),
    rows.length
      ? table("events stacking", ["Time", "Resource", "Status", "Reason"], rows, { "data-roving": true })
      : empty("No events", ""),
    found.length > view.rows
      ? moreButton("Show more", view.more)
      : !tree.history.whole && moreButton("Load older events", older),
  ];
}

function row(tree, route, event) {
  const path = tree.pathOf(event);
  const label = path.slice(route.inside.length).join(" / ");
  const subject =
    event.name === null
      ? h("span", null, label || path.at(-1) || event.stackName, " ", h("small", { class: "muted" }, "stack"))
      : h("a", { href: addressOf(tree, route, event), "data-item": true, tabindex: -1 }, label);
  return h(
    "tr",
    { "data-key": event.id },
    h("td", { class: "muted", title: new Date(event.time * 1000).toISOString() }, moment(event.time)),
    h(
      "th",
      { scope: "row" },
      subject,
      event.name !== null && event.physicalId && h("p", { class: "muted clipped id" }, event.physicalId),
    ),
    h("td", null, badge(event.status)),
    h("td", { class: event.reason === "state changed" ? "reason wide muted" : "reason wide" }, event.reason),
  );
}
