// The list of a project's stacks.

import { h } from "../dom.js";
import { count, date, matches, words } from "../format.js";
import { toneOf } from "../model/status.js";
import { link } from "../route.js";
import { badge, empty, filterBox, hints, loading, moreButton, pollProblem, table } from "./parts.js";

export function stacksPage({ source: list, view, error, refresh }) {
  // A filter must see every stack.
  const wanted = view.filter ? Infinity : view.rows + 1;
  const grown = wanted > list.wanted;
  list.wanted = wanted;
  if (grown && !list.whole) refresh();
  const body = [
    h("div", { class: "heading" }, h("h1", null, "Stacks"), filterBox(view, "Filter stacks")),
    pollProblem(error, list.stacks),
    (list.stacks || !error) && h("section", { class: "card" }, list.stacks ? listing(list, view) : loading()),
    hints(["↑ ↓", "move"], ["Enter", "open"], ["/", "filter"]),
  ];
  return { title: "Stacks", body };
}

function listing({ stacks, whole }, view) {
  if (!stacks.length)
    return empty(
      "No stacks yet",
      "Make one with ",
      h("code", null, "openstack stack create"),
      ", and it appears here.",
    );
  const found = stacks.filter((each) =>
    matches(
      view.filter,
      each.stack_name,
      each.stack_status,
      words(each.stack_status),
      each.description,
      each.id,
      each.tags,
    ),
  );
  if (!found.length)
    return whole ? empty("No stack matches", `There are ${count(stacks.length, "stack")} in all.`) : loading();
  return [
    table("stacks", ["Name", "Status", "Description", "Last change"], found.slice(0, view.rows).map(row), {
      "data-roving": true,
    }),
    (found.length > view.rows || !whole) && moreButton("Show more", view.more),
  ];
}

function row(stack) {
  const failed = toneOf(stack.stack_status) === "failed";
  const said = failed ? stack.stack_status_reason : stack.description;
  return h(
    "tr",
    { "data-key": stack.id },
    h(
      "th",
      { scope: "row" },
      h(
        "a",
        { href: link({ name: stack.stack_name, id: stack.id }), "data-item": true, tabindex: -1 },
        stack.stack_name,
      ),
    ),
    h("td", null, badge(stack.stack_status)),
    h("td", { class: "muted clipped", title: said }, said),
    h("td", { class: "muted" }, date(stack.updated_time ?? stack.creation_time)),
  );
}
