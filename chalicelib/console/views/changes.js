// Changes to resources and to a stack, as a plan and the history show them.

import { h } from "../dom.js";
import { value, words } from "../format.js";

const UNKNOWN = "(not yet known)";
const MASK = "******";
const SIGNS = { added: "+", imported: "←", moved: "→", updated: "~", replaced: "±", deleted: "−", released: "→" };

const isMap = (any) => any !== null && typeof any === "object" && !Array.isArray(any) && !JSON.isRawJSON?.(any);
const isLong = (any) => typeof any === "string" && any.trim().includes("\n");
const brief = (any) =>
  any === null || any === undefined ? "(unset)" : [UNKNOWN, MASK].includes(any) ? any : JSON.stringify(any);

/** `remarks` are sentences, and `label` is what to call the change. */
export function changeOf({ kind, path, type, changes }, remarks, label = kind) {
  const fresh = kind === "added";
  const properties = changes.map((each) =>
    h(
      "li",
      null,
      fresh ? given(each.property, each.after) : difference(each.property, each.before, each.after),
      each.forces_replacement && h("strong", { class: "forces" }, "forces replacement"),
    ),
  );
  const list = h("ul", { class: "properties" }, properties);
  return h(
    "article",
    { class: `change ${kind}` },
    h(
      "p",
      { class: "subject" },
      h("span", { class: "sign" }, h("span", { "aria-hidden": "true" }, `${SIGNS[kind] ?? "~"} `), words(label)),
      h("strong", null, path.join(" / ")),
      h("span", { class: "muted" }, type),
    ),
    remarks.filter(Boolean).map((each) => h("p", { class: "reason" }, each)),
    changes.length > 0 && (fresh ? h("details", null, h("summary", null, "Properties"), list) : list),
  );
}

export function stackChanges(all) {
  // The source holds the parameters too, so a change of it says something only where nothing else does.
  const specific = all.filter((each) => each.part !== "source");
  const changes = specific.length ? specific : all;
  const said = ({ part, name, before, after }) => {
    if (part === "source") return `The ${name} changes, or a file that it names.`;
    if (part === "credential") return "The cloud refuses the stack's credential, so it gets a new one.";
    if (part === "output")
      return `The output ${name} ${before && after ? "changes" : after ? "is added" : "is removed"}.`;
    if (part !== "safety") return difference(part === "parameter" ? `parameter ${name}` : name, before, after);
    return h(
      "strong",
      { class: "error" },
      `A safety catch comes off. ${name}: ${typeof before === "string" ? `${before} → ${after}` : after ? "added" : "removed"}`,
    );
  };
  return (
    changes.length > 0 &&
    h(
      "ul",
      { class: "properties own", "aria-label": "Changes to the stack" },
      changes.map((each) => h("li", null, said(each))),
    )
  );
}

const given = (name, any) => h("pre", null, `${name}: ${isLong(any) ? `\n${any}` : brief(any)}`);

/** Only the parts that differ. Two hidden values look the same, so then it is those that stand for the change. */
function difference(name, before, after) {
  const parts = differences(name, before, after);
  if (parts.length) return parts;
  const masked = value(after)
    .split("\n")
    .filter((each) => each.includes(MASK));
  return masked.length
    ? h("pre", null, `${name}: a hidden value changes`, after !== MASK && ` in\n${masked.join("\n")}`)
    : arrow(name, before, after);
}

function differences(name, before, after) {
  if (brief(before) === brief(after) && !brief(after).includes(UNKNOWN)) return [];
  if (isMap(before) && isMap(after)) {
    return Object.keys({ ...before, ...after }).flatMap((key) =>
      differences(`${name}.${key}`, own(before, key), own(after, key)),
    );
  }
  if (Array.isArray(before) && Array.isArray(after)) {
    if (before.length !== after.length) return [byLine(name, before.map(brief), after.map(brief))];
    return before.flatMap((each, index) => differences(`${name}[${index}]`, each, after[index]));
  }
  if (isLong(before) && after === UNKNOWN)
    return [
      h("pre", null, `${name}: `, h("del", null, `(${linesOf(before).length} lines)`), " → ", h("ins", null, UNKNOWN)),
    ];
  const texts = [before, after].every((each) => typeof (each ?? "") === "string");
  return [
    texts && (isLong(before) || isLong(after))
      ? byLine(name, linesOf(before), linesOf(after))
      : arrow(name, before, after),
  ];
}

const own = (map, key) => (Object.hasOwn(map, key) ? map[key] : null);

/** A change of line ends alone can replace a server, so it must show. */
const linesOf = (text) => (text ? text.replaceAll("\r", "\\r").replaceAll("\ufeff", "\\ufeff").split("\n") : []);

const arrow = (name, before, after) =>
  h("pre", null, `${name}: `, h("del", null, brief(before)), " → ", h("ins", null, brief(after)));

/** From the first line that differs to the last. */
function byLine(name, before, after) {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const side = (tag, sign, lines) =>
    h(
      tag,
      null,
      lines
        .slice(head, lines.length - tail)
        .map((each) => `\n${sign} ${each}`)
        .join(""),
    );
  return h("pre", null, `${name}:`, side("del", "−", before), side("ins", "+", after));
}
