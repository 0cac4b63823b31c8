// A stack's template, environment and files.

import { classes, h } from "../dom.js";
import { byName } from "../format.js";
import { pathTo } from "../model/links.js";
import { copyButton } from "./copy.js";
import { problem, whenLoaded } from "./parts.js";

export function templateTab({ tree, here, route, view, access }) {
  // They change only with a request.
  const stamp = `${tree.etag} ${tree.stack.stack_status}`;
  const files = access.canWrite ? tree.extra(pathTo(here, "files"), {}, stamp) : {};
  return whenLoaded(tree.extra(["console", ...pathTo(here, "source")], {}, stamp), ({ template, environment }) => {
    const named = Object.entries(files.value ?? {}).sort(([a], [b]) => byName(a, b));
    const parts = new Map([
      ["", ["Template", template]],
      ["environment", ["Environment and parameters", environment]],
      ...named.map(([name, text]) => [`./${name}`, [name, text]]),
    ]);
    const key = parts.has(route.file) ? route.file : "";
    const [label, text] = parts.get(key);
    const picker = h(
      "select",
      { "aria-label": "File", held: { value: key }, onchange: (event) => view.refine({ file: event.target.value }) },
      [...parts].map(([value, [name]]) => h("option", { value }, name)),
    );
    const caveat = `Hidden values are masked.${access.canWrite ? "" : " Only those who may change the stack see its files."}`;
    return [
      h("div", { class: "toolbar" }, picker, h("p", { class: "legend" }, caveat), copyButton("the text", text)),
      files.error && problem(files.error.message),
      numbered(label, text.replace(/\n$/, "").split(/\r\n?|\n/), 1),
    ];
  });
}

/** Lines beside their numbers, with the one whose number is `marked` standing out. */
export function numbered(label, lines, first, marked) {
  const at = marked - first;
  const text =
    lines[at] === undefined
      ? lines.join("\n")
      : [
          lines.slice(0, at).map((each) => `${each}\n`),
          h("mark", null, lines[at]),
          lines.slice(at + 1).map((each) => `\n${each}`),
        ];
  return h(
    "div",
    {
      class: classes("code", marked && "excerpt"),
      role: "group",
      "aria-label": label,
      tabindex: 0,
      "data-key": `code ${label}`,
    },
    h("pre", { class: "muted", "aria-hidden": "true" }, lines.map((_, index) => first + index).join("\n")),
    h("pre", null, text),
  );
}
