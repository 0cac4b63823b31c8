// A field for each of a template's parameters, in the template's groups.

import { h } from "../dom.js";
import { byName } from "../format.js";

const BOOLEANS = ["true", "false"];

/** `refusal` is the service's last, which marks the fields that it names. */
export function parameterFields(draft, refusal) {
  const { groups, parameters } = draft.form;
  const grouped = new Set(groups.flatMap((each) => each.parameters));
  const rest = {
    label: groups.length ? "Other parameters" : "Parameters",
    parameters: parameters.map((each) => each.name).filter((name) => !grouped.has(name)),
  };
  const places = new Map(parameters.map((each, index) => [each.name, index]));
  const fieldOf = (name) =>
    places.has(name) && field(draft, parameters[places.get(name)], `parameter-${places.get(name)}`, refusal);
  return [...groups, rest]
    .filter((group) => group.parameters?.length)
    .map((group) =>
      h(
        "fieldset",
        { "data-key": "group" },
        h("legend", null, String(group.label ?? "Parameters")),
        group.description && h("p", { class: "muted wide" }, String(group.description)),
        group.parameters.map(fieldOf),
      ),
    );
}

function field(draft, parameter, id, refusal) {
  const { name, Type: type, NoEcho: hidden, has_value: known } = parameter;
  const text = draft.values.get(name) ?? parameter.text;
  const fixed = parameter.immutable && draft.stack && known && !draft.template;
  const common = {
    id,
    required: !known,
    disabled: Boolean(fixed),
    "aria-describedby": `${id}-help`,
    "aria-invalid":
      [`Parameter '${name}'`, `parameters.${name}:`, `Parameter (${name})`].some((each) => refusal.includes(each)) &&
      "true",
    held: { value: text },
    oninput: (event) => draft.values.set(name, event.target.value),
  };
  const typing = { ...common, autocapitalize: "off", spellcheck: "false", autocomplete: "off" };
  const allowed = type === "Boolean" ? BOOLEANS : type !== "CommaDelimitedList" && parameter.AllowedValues?.map(String);
  let control;
  if (hidden === "true") control = secret({ ...typing, placeholder: known && "Has a value, which stays" });
  else if (allowed)
    control = h(
      "select",
      common,
      [...new Set([parameter.text, ...allowed])].map((each) => h("option", { value: each }, each || "Choose one")),
    );
  else if (type === "Number")
    control = h("input", {
      ...typing,
      type: "number",
      step: "any",
      required: true,
      min: parameter.MinValue,
      max: parameter.MaxValue,
    });
  else if (parameter.choices && !draft.unlisted.has(name) && type === "String")
    control = picker(draft, parameter, common);
  // A one-line field would drop the line ends of what is pasted into it, such as a certificate.
  else
    control = h("textarea", { ...typing, rows: type === "Json" ? 3 : 1, onkeydown: type !== "Json" && submitOnEnter });
  const help = [parameter.Description, ...rules(parameter), fixed && "It cannot be changed."].filter(Boolean).join(" ");
  return h(
    "div",
    { class: "field", "data-key": name },
    h("label", { for: id }, parameter.Label),
    control,
    h("p", { class: "muted", id: `${id}-help` }, parameter.Label !== name && [h("code", null, name), " "], help),
  );
}

/** A textarea keeps the lines of a private key, which a password field would join. The style sheet masks it. */
const secret = (attributes) => h("textarea", { ...attributes, class: "secret", rows: 1, onkeydown: submitOnEnter });

/** Enter would put a line end in the value. With Shift, it does. */
function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

/** The cloud's objects by name, but for those that have none or share one. */
function picker(draft, parameter, common) {
  const named = Map.groupBy(Object.entries(draft.choices.get(parameter.choices) ?? {}), ([, name]) => name);
  const listed = [...named]
    .flatMap(([name, same]) => (name && same.length === 1 ? [[name, name]] : same.map(([id]) => [id, `${name} ${id}`])))
    .sort(([, a], [, b]) => byName(a, b));
  const options = new Map([
    [parameter.text, parameter.text || (parameter.has_value ? "None" : "Choose one")],
    ...listed,
  ]);
  const oninput = (event) => {
    if (event.target.selectedIndex < options.size) return common.oninput(event);
    draft.unlisted.add(parameter.name);
    draft.changed();
    document.getElementById(common.id).focus();
  };
  return h(
    "select",
    { ...common, oninput },
    [...options].map(([value, label]) => h("option", { value }, label)),
    h("option", null, "Another name or id…"),
  );
}

function rules(parameter) {
  const {
    Type: type,
    ConstraintDescription: described,
    AllowedPattern: pattern,
    AllowedValues: values,
    Step: step,
  } = parameter;
  const range = (least, most, unit) =>
    (least ?? most) !== undefined &&
    `${least === undefined ? `At most ${most}` : most === undefined ? `At least ${least}` : `From ${least} to ${most}`}${unit}.`;
  const shape = { CommaDelimitedList: "Put commas between the items.", Json: "In JSON." }[type];
  if (described) return [shape, described];
  return [
    shape,
    range(parameter.MinValue, parameter.MaxValue, ""),
    range(parameter.MinLength, parameter.MaxLength, type === "String" ? " characters" : " items"),
    step && `In steps of ${step} from ${parameter.Offset}.`,
    pattern && `It must match ${pattern}`,
    type === "CommaDelimitedList" && values && `Any of ${values.join(", ")}.`,
  ];
}
