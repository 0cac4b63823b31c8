// The last lines of the configs that guests are running, as Latent's agent reports them.

import { h } from "../dom.js";
import { count, value } from "../format.js";
import { keyOf } from "../model/operation.js";
import { toneOf } from "../model/status.js";
import { linkToResource } from "../route.js";

const RUNNING = "The config is running";
const SHOWN = 3;

export function runningCard({ tree, route, here }) {
  if (!tree.busy) return null;
  const newest = tree.derived("newest events", () => new Map(tree.events.map((event) => [keyOf(event), event])));
  const running = tree.derived(`running ${here.id}`, () =>
    tree
      .within(here.id)
      .filter((each) => toneOf(each.status) === "busy" && newest.get(keyOf(each))?.reason.startsWith(RUNNING)),
  );
  if (!running.length) return null;
  return h(
    "section",
    { class: "cause running", "aria-label": "Running configs", "data-key": "running" },
    running.slice(0, SHOWN).map((each) => output(tree, route, each, newest.get(keyOf(each)))),
    running.length > SHOWN && h("p", { class: "muted" }, `and ${count(running.length - SHOWN, "other")}`),
  );
}

function output(tree, route, resource, event) {
  const path = tree.pathOf(resource);
  const attributes = tree.extra(resource.address, {}, event.id).value?.resource?.attributes ?? {};
  const streams = [attributes.deploy_stdout, attributes.deploy_stderr].filter(Boolean);
  return h(
    "figure",
    { "data-key": keyOf(resource) },
    h("figcaption", null, h("a", { href: linkToResource(route, path) }, path.join(" / ")), " ", event.reason),
    streams.map((text) => h("pre", { tabindex: 0 }, h("span", null, value(text)))),
  );
}
