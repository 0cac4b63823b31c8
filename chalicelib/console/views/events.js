// The events of a stack and of those nested in it, newest first.

import { h } from "../dom.js";
import { count, matches, moment, words } from "../format.js";
import { linkToResource } from "../route.js";
import { badge, empty, filterBox, moreButton, table } from "./parts.js";

export function eventsTab({ tree, route, here, view, refresh }) {
  const all = tree.eventsWithin(here.id);
  const found = all.filter(
    (event) =>
      !view.filter || matches(view.filter, ...tree.pathOf(event), event.status, words(event.status), event.reason),
  );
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
      ? table("events", ["Time", "Resource", "Status", "Reason"], rows, { "data-roving": true })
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
      : h("a", { href: linkToResource(route, path), "data-item": true, tabindex: -1 }, label);
  return h(
    "tr",
    { "data-key": event.id },
    h("td", { class: "muted", title: new Date(event.time * 1000).toISOString() }, moment(event.time)),
    h("th", { scope: "row" }, subject),
    h("td", null, badge(event.status)),
    h("td", { class: event.reason === "state changed" ? "reason muted" : "reason" }, event.reason),
  );
}
