// A stack's outputs, and the parameters that it was given.

import { h } from "../dom.js";
import { byName, value } from "../format.js";
import { pathTo } from "../model/links.js";
import { toneOf } from "../model/status.js";
import { copyable } from "./copy.js";
import { empty, table, whenLoaded } from "./parts.js";

export function outputsTab({ tree, here }) {
  return whenLoaded(tree.extra(pathTo(here)), ({ stack }) => {
    // Until an operation has ended well, an output without a value may yet get one.
    const output = (each) => outputRow(each, toneOf(stack.stack_status) !== "done");
    const outputs = (stack.outputs ?? []).toSorted((a, b) => byName(a.output_key, b.output_key));
    const parameters = Object.entries(stack.parameters).sort(([a], [b]) => byName(a, b));
    return [
      outputs.length
        ? table("values", ["Output", "Value"], outputs.map(output))
        : empty("No outputs", stack.deletion_time ? "The stack has been deleted." : "This stack gives none."),
      table(
        "values",
        ["Parameter", "Value"],
        parameters.map(([name, given]) => row(name, null, withCopy(name, given))),
      ),
    ];
  });
}

const withCopy = (name, given) => copyable(name, h("pre", null, value(given)), value(given));

function outputRow({ output_key: name, output_value: given, output_error: error, description }, unfinished) {
  const waiting = unfinished && given === null && h("span", { class: "muted" }, "Not yet known");
  const shown = error ? h("span", { class: "reason error" }, error) : waiting || withCopy(name, given);
  return row(name, description === "No description given" ? null : description, shown);
}

const row = (name, description, shown) =>
  h(
    "tr",
    { "data-key": name },
    h("th", { scope: "row" }, name, h("p", { class: "muted" }, description)),
    h("td", null, shown),
  );
