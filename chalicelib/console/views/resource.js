// The panel that tells of one resource.

import { h } from "../dom.js";
import { byName, count, value } from "../format.js";
import { stoppedBy } from "../model/cause.js";
import { link, linkToResource } from "../route.js";
import { copyable } from "./copy.js";
import { findingDetails } from "./drift.js";
import { badge, facts, icon, toned, whenLoaded } from "./parts.js";

const NEIGHBOURS = 30;

/** Where an event or a span leads: to its resource or, if that has gone, to what the events say of it. */
export function addressOf(tree, route, subject) {
  const path = tree.pathOf(subject);
  if (!tree.resourcesOf(subject.stack).has(subject.name)) return eventsOf(route, path);
  return linkToResource(route, path, { object: formerObject(tree, subject) });
}

/** The id of the object that an event or a span is about, if its resource has another by now. */
export function formerObject(tree, { stack, name, physicalId }) {
  return physicalId !== tree.resourcesOf(stack).get(name)?.physicalId ? physicalId : null;
}

export const resourceLink = (tree, route, subject) =>
  h("a", { href: addressOf(tree, route, subject) }, tree.pathOf(subject).join(" / "));

const eventsOf = (route, path, q = path.join("/")) => link(route, { tab: "events", inside: [], resource: null, q });

export function resourcePanel(context) {
  const { tree, route } = context;
  // No resource's name has a slash, so a table can name one that is nested deeper.
  const path = [...route.inside, ...route.resource.split("/")];
  const resource = tree.resourcesOf(tree.at(path.slice(0, -1))?.id).get(path.at(-1));
  const close = {
    class: "plain",
    href: link(route, { resource: null }),
    "aria-label": "Close",
    "aria-keyshortcuts": "Escape",
  };
  const gone = [
    h("p", { class: "muted" }, "The stack has no such resource now."),
    h("a", { href: eventsOf(route, path) }, "Its events"),
  ];
  const former = route.object && route.object !== resource?.physicalId;
  return h(
    "aside",
    { class: "card panel", "aria-label": "Resource" },
    h("div", { class: "heading" }, h("h2", null, route.resource.replaceAll("/", " / ")), h("a", close, icon("close"))),
    former ? formerDetails(route, path, resource) : resource ? details(context, path, resource) : gone,
  );
}

const identity = (id) => id && copyable("the id", h("code", null, id), id);

function formerDetails(route, path, resource) {
  const successor =
    resource?.physicalId &&
    h("a", { href: link(route, { resource: route.resource }) }, h("code", null, resource.physicalId));
  return [
    toned("idle", successor ? "Old object, replaced" : "Old object"),
    facts("below", [
      ["Type", resource?.type],
      ["Id", identity(route.object)],
      ["Replaced by", successor],
    ]),
    h("a", { href: eventsOf(route, path, route.object) }, "Its events"),
  ];
}

function details({ tree, route, findings }, path, resource) {
  const siblings = [...tree.resourcesOf(resource.stack).values()];
  const users = siblings.filter((each) => each.needs.includes(resource.name)).map((each) => each.name);
  const open = link(route, { inside: path, resource: null });
  // Attributes are read from the cloud, so only this resource's own events make them worth asking for again.
  const stamp =
    tree.events.findLast((event) => event.stack === resource.stack && event.name === resource.name)?.id ?? "";
  const cause = stoppedBy(tree, resource);
  const found = findings.filter((each) => each.resource_path === path.join("/"));
  return [
    cause ? toned("stopped", "Stopped") : badge(resource.status),
    cause && h("p", { "data-key": "cause" }, "It ended after the failure of ", resourceLink(tree, route, cause), "."),
    resource.nested && h("a", { class: "button", href: open }, "Open the nested stack"),
    found.map((each) => h("div", { class: "finding", "data-key": "finding" }, findingDetails(each))),
    facts("below", [
      ["Type", resource.type],
      ["Id", identity(resource.physicalId)],
      ["Reason", resource.reason !== "state changed" && resource.reason],
      ["Waits at", resource.hooks.join(", ")],
      ["Comes after", neighbours(route, resource.needs)],
      ["Comes before", neighbours(route, users)],
    ]),
    h("a", { href: eventsOf(route, path), "data-key": "events" }, "Its events"),
    h("h3", null, "Attributes"),
    h("div", { "data-key": "attributes" }, whenLoaded(tree.extra(resource.address, {}, stamp), attributes)),
  ];
}

function neighbours(route, names) {
  const above = route.resource.split("/").slice(0, -1);
  const links = names
    .toSorted(byName)
    .slice(0, NEIGHBOURS)
    .map((name) => h("a", { href: link(route, { resource: [...above, name].join("/") }) }, name));
  const rest = names.length - links.length;
  return names.length > 0 && h("span", { class: "names" }, links, rest > 0 && `and ${count(rest, "other")}`);
}

function attributes(reply) {
  const known = Object.entries(reply.resource?.attributes ?? {}).filter(([, each]) => each !== null && each !== "");
  if (!known.length) return h("p", { class: "muted" }, "None has a value.");
  return facts(
    "below",
    known.map(([name, each]) => [name, copyable(name, h("pre", null, value(each)), value(each))]),
  );
}
