// The panel that tells of one resource.

import { h } from "../dom.js";
import { byName, count, value } from "../format.js";
import { link } from "../route.js";
import { badge, facts, icon, whenLoaded } from "./parts.js";

const NEIGHBOURS = 30;

export function resourcePanel({ tree, route, here }) {
  const resources = tree.resourcesOf(here.id);
  const resource = resources.get(route.resource);
  const close = {
    class: "plain",
    href: link(route, { resource: null }),
    "aria-label": "Close",
    "aria-keyshortcuts": "Escape",
  };
  return h(
    "aside",
    { class: "card panel", "aria-label": "Resource" },
    h("div", { class: "heading" }, h("h2", null, route.resource), h("a", close, icon("close"))),
    resource
      ? details(tree, route, resource, resources)
      : h("p", { class: "muted" }, "The stack has no such resource now."),
  );
}

function details(tree, route, resource, resources) {
  const users = [...resources.values()].filter((each) => each.needs.includes(resource.name)).map((each) => each.name);
  const open = link(route, { inside: [...route.inside, resource.name], resource: null });
  // Attributes are read from the cloud, so only this resource's own events make them worth asking for again.
  const stamp =
    tree.events.findLast((event) => event.stack === resource.stack && event.name === resource.name)?.id ?? "";
  return [
    badge(resource.status),
    resource.nested && h("a", { class: "button", href: open }, "Open the nested stack"),
    facts("below", [
      ["Type", resource.type],
      ["Id", resource.physicalId && h("code", null, resource.physicalId)],
      ["Reason", resource.reason !== "state changed" && resource.reason],
      ["Comes after", neighbours(route, resource.needs)],
      ["Comes before", neighbours(route, users)],
    ]),
    h("h3", null, "Attributes"),
    h("div", { "data-key": "attributes" }, whenLoaded(tree.extra(resource.address, {}, stamp), attributes)),
  ];
}

function neighbours(route, names) {
  const links = names
    .toSorted(byName)
    .slice(0, NEIGHBOURS)
    .map((name) => h("a", { href: link(route, { resource: name }) }, name));
  const rest = names.length - links.length;
  return names.length > 0 && h("span", { class: "names" }, links, rest > 0 && `and ${count(rest, "other")}`);
}

function attributes(reply) {
  const known = Object.entries(reply.resource?.attributes ?? {}).filter(([, each]) => each !== null && each !== "");
  if (!known.length) return h("p", { class: "muted" }, "None has a value.");
  return facts(
    "below",
    known.map(([name, each]) => [name, h("pre", null, value(each))]),
  );
}
