// The form for a create or an update: files, then the template's parameters.

import { h } from "../dom.js";
import { count } from "../format.js";
import { draftFor } from "../model/draft.js";
import { linkToPage } from "../route.js";
import { parameterFields } from "./parameters.js";
import { crumbs, empty, loading, notice } from "./parts.js";
import { numbered } from "./template.js";

const PLACE = /\((?:([^()]+), )?line (\d+), column \d+\)/;
const AROUND = 2; // Lines.

export function createPage(context) {
  const { route, view, access } = context;
  const refusal = () =>
    access.ready ? empty("You may only read", "Your roles in this project allow no changes.") : loading();
  const body = [
    crumbs(["Stacks", linkToPage(route, "stacks")], ["Create"]),
    h("h1", null, "Create a stack"),
    h("section", { class: "card sheet" }, access.canWrite ? form(context, draftFor(null, null, view.draw)) : refusal()),
  ];
  return { title: "Create a stack", body };
}

export function updateSheet(context) {
  const { tree, view } = context;
  return form(
    context,
    view.keep("draft", () => draftFor(tree.stack, tree.etag, view.draw)),
  );
}

/** The field is emptied, so that a file which has been mended can be chosen again. */
export const fileButton = (label, take, attributes) =>
  h(
    "label",
    { class: "button file" },
    label,
    h("input", {
      type: "file",
      ...attributes,
      onchange: ({ target }) => {
        if (target.files.length) take([...target.files]);
        target.value = "";
      },
    }),
  );

function form({ route, view }, draft) {
  const onsubmit = (event) => {
    event.preventDefault();
    view.run(async () => linkToPage(route, "plans", { plan: await draft.plan() }));
  };
  const field = (label, key, attributes) =>
    h(
      "label",
      { class: "field" },
      label,
      h("input", {
        autocapitalize: "off",
        spellcheck: "false",
        held: { value: draft[key] },
        oninput: (event) => (draft[key] = event.target.value),
        ...attributes,
      }),
    );
  const failure = draft.failure ?? view.failure;
  return h(
    "form",
    { class: "form", onsubmit },
    files(view, draft),
    !draft.form && draft.reading && loading(),
    draft.form && [
      draft.form.warnings.map((each) => notice("warning", each)),
      !draft.stack &&
        h(
          "fieldset",
          { "data-key": "name" },
          h("legend", null, "Stack"),
          field("Stack name", "name", {
            required: true,
            pattern: "[A-Za-z][A-Za-z0-9_.\\-]*",
            title: "A letter, and then letters, digits and _.-",
          }),
          h("p", { class: "description wide" }, draft.form.description),
        ),
      parameterFields(draft, failure ?? ""),
      h(
        "fieldset",
        { "data-key": "options" },
        h("legend", null, "Options"),
        field("Tags, with commas between them", "tags"),
        field("Time limit in minutes", "timeout", {
          type: "number",
          min: 1,
          required: Boolean(draft.stack?.timeout_mins),
        }),
        tick("Roll back if it fails", draft.rollback, (on) => (draft.rollback = on)),
      ),
    ],
    failure && problems(draft, failure),
    draft.form &&
      h(
        "div",
        { class: "confirm", "data-key": "confirm" },
        h(
          "button",
          { class: "primary", "aria-disabled": String(view.working || draft.reading) },
          view.working ? "Planning…" : "Review the plan",
        ),
        h("p", { class: "muted" }, "Nothing changes until you apply it."),
      ),
  );
}

const tick = (label, checked, set) =>
  h(
    "label",
    { class: "toggle wide" },
    h("input", { type: "checkbox", held: { checked }, onchange: (event) => set(event.target.checked) }),
    label,
  );

function files(view, draft) {
  const { chosen, environments, stack } = draft;
  const change = (how) => {
    view.failure = null;
    draft.describe(how);
  };
  const take = (picked) => {
    view.failure = null;
    draft.choose(picked);
  };
  const templates = chosen.candidates.filter((path) => !environments.includes(path));
  const picker = h(
    "select",
    {
      held: { value: draft.template ?? "" },
      onchange: ({ target: { value } }) => change(() => (draft.template = value || null)),
    },
    h("option", { value: "" }, stack ? "The stack's present template" : "Choose one"),
    templates.map((path) => h("option", { value: path }, path)),
  );
  const environment = (path) => {
    const place = environments.indexOf(path) + 1;
    const label = `Use ${path} as an environment${place && environments.length > 1 ? ` (${place} of ${environments.length}; a later one wins)` : ""}`;
    return tick(label, place > 0, (on) =>
      change(() => (draft.environments = on ? [...environments, path] : environments.filter((each) => each !== path))),
    );
  };
  const help = stack
    ? "To change only parameters, choose nothing."
    : "Choose a template, with any environments and the files that they name.";
  return h(
    "fieldset",
    { "data-key": "files" },
    h("legend", null, "Files"),
    h(
      "div",
      { class: "pickers wide" },
      fileButton("Choose files", take, { multiple: true }),
      fileButton("Choose a folder", take, { webkitdirectory: true }),
      h(
        "p",
        { class: "muted" },
        chosen.size ? `${count(chosen.size, "file")} chosen. Only those that are used are sent.` : help,
      ),
    ),
    chosen.size > 0 && h("label", { class: "field", "data-key": "template" }, "Template", picker),
    chosen.candidates.filter((path) => path !== draft.template && chosen.isEnvironment(path)).map(environment),
    stack &&
      draft.template &&
      tick("Keep the stack's environment and parameters, under these", draft.keep, (on) =>
        change(() => (draft.keep = on)),
      ),
  );
}

/** Each line of the service's refusal, with the lines of the file that it points at. */
function problems(draft, message) {
  const places = new Map(Object.entries(draft.form?.places ?? {}));
  const one = (text) => {
    const [, name, number] = PLACE.exec(text) ?? [];
    const path = name ? (places.get(name) ?? name) : draft.template;
    const lines = number && draft.chosen.linesOf(path);
    const first = Math.max(number - AROUND, 1);
    const excerpt =
      lines &&
      numbered(`${path}, line ${number}`, lines.slice(first - 1, Number(number) + AROUND), first, Number(number));
    return h(
      "li",
      null,
      h("p", { class: "reason error" }, text),
      excerpt && h("figure", null, h("figcaption", null, path), excerpt),
    );
  };
  return h(
    "div",
    { class: "cause failed", role: "alert", "data-key": "problems" },
    h("ul", { class: "properties" }, message.split("\n").map(one)),
  );
}
