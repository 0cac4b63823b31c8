// A stack's outputs, and the parameters that it was given.

import { h } from "../dom.js";
import { byName, value } from "../format.js";
import { pathTo } from "../model/links.js";
import { empty, table, whenLoaded } from "./parts.js";

export function outputsTab({ tree, here }) {
  return whenLoaded(tree.extra(pathTo(here)), ({ stack }) => {
    const outputs = (stack.outputs ?? []).toSorted((a, b) => byName(a.output_key, b.output_key));
    const parameters = Object.entries(stack.parameters).sort(([a], [b]) => byName(a, b));
    return [
      outputs.length
        ? table("values", ["Output", "Value"], outputs.map(output))
        : empty("No outputs", "This stack gives none."),
      table(
        "values",
        ["Parameter", "Value"],
        parameters.map(([name, given]) => row(name, null, h("pre", null, value(given)))),
      ),
    ];
  });
}

function output({ output_key: name, output_value: given, output_error: error, description }) {
  const shown = error ? h("span", { class: "reason error" }, error) : h("pre", null, value(given));
  return row(name, description === "No description given" ? null : description, shown);
}

const row = (name, description, shown) =>
  h(
    "tr",
    { "data-key": name },
    h("th", { scope: "row" }, name, h("p", { class: "muted" }, description)),
    h("td", null, shown),
  );
