// What the last health check found.

import { h } from "../dom.js";
import { count, date, roundDuration, value, words } from "../format.js";
import { pathTo } from "../model/links.js";
import { linkToResource } from "../route.js";
import { empty, icon, moreButton, table, whenLoaded } from "./parts.js";

/** {health, findings}: the root's last check, and what it found in the stack on view. */
export function healthOf(tree, route) {
  // A finding that goes away makes no event, so this is asked by the clock too.
  const period = route.tab === "drift" ? 4000 : 60_000;
  const stamp = `${tree.busy || tree.version} ${Math.floor(Date.now() / period)}`;
  const health = tree.stack.deletion_time ? { value: {} } : tree.extra(pathTo(tree.root, "health"), {}, stamp);
  const prefix = route.inside.map((name) => `${name}/`).join("");
  return {
    health,
    findings: (health.value?.health?.findings ?? []).filter((each) => each.resource_path.startsWith(prefix)),
  };
}

export function driftTab({ route, view, health: reply, findings }) {
  return whenLoaded(reply, ({ health }) => {
    if (!health) return empty("Nothing to check", "The stack has been deleted.");
    if (!health.checked_time) {
      const how = [
        "Run ",
        h("code", null, `latent drift ${route.name}`),
        ", or give the stack the tag ",
        h("code", null, "latent:check"),
        ".",
      ];
      return empty("Not checked yet", health.checking || health.interval ? "The first check is on its way." : how);
    }
    const schedule = health.interval ? `checked every ${roundDuration(health.interval)}` : "no schedule";
    const said = `Last checked ${date(health.checked_time)} · ${schedule} · repair ${health.repair ? "on" : "off"}`;
    if (!findings.length) return empty("Everything is as the template says", said);
    return [
      h(
        "div",
        { class: "toolbar" },
        h("p", { class: "legend" }, h("strong", null, count(findings.length, "finding")), said),
      ),
      h(
        "div",
        { "data-roving": true, "data-key": "findings" },
        findings.slice(0, view.rows).map((each) => finding(route, each)),
      ),
      findings.length > view.rows && moreButton("Show more", view.more),
    ];
  });
}

function finding(route, found) {
  const path = found.resource_path.split("/");
  const rows = Object.entries(found.properties).map(([name, { wanted, actual }]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, name),
      [wanted, actual].map((each) => h("td", null, h("pre", null, value(each)))),
    ),
  );
  const tone = { drift: "undone", unknown: "idle" }[found.finding] ?? "failed";
  return h(
    "article",
    { class: "finding", "data-key": found.resource_path },
    h(
      "h3",
      null,
      h("a", { href: linkToResource(route, path), "data-item": true, tabindex: -1 }, path.join(" / ")),
      h("span", { class: `badge ${tone}` }, icon("drift"), words(found.finding)),
      h(
        "span",
        { class: "muted" },
        `${found.resource_type} · since ${date(found.first_seen_time)} · ${count(found.times_seen, "check")}`,
      ),
    ),
    h("p", { class: "reason" }, found.detail),
    rows.length > 0 && table("differences", ["Property", "Wanted", "Actual"], rows),
    found.not_repaired_because && h("p", { class: "muted" }, `Not repaired: ${found.not_repaired_because}`),
  );
}
