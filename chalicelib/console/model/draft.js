// A create or an update that is being filled in. It outlives its page, so that Back from the plan finds it as it was.

import { HttpError } from "../http.js";
import { ask, read } from "../session.js";
import { Chosen } from "./chosen.js";
import { pathTo } from "./links.js";
import { savePlan } from "./plan.js";

// The service lets an environment file override a request's parameters, so the form's go in a last one.
const FORM_FILE = "values-from-the-console.env";

let drafts = new Map();

export const forgetDrafts = () => (drafts = new Map());

/** `stack` is as the API shows it, or null for a create. A draft made before the stack's last change is dropped. */
export function draftFor(stack, etag, changed) {
  const key = stack?.id ?? "";
  if (!drafts.has(key) || drafts.get(key).etag !== etag) drafts.set(key, new Draft(stack, etag, changed));
  return drafts.get(key);
}

class Draft {
  chosen = new Chosen();
  template = null; // A path. For an update, null stands for the stack's own.
  environments = []; // Paths, of which a later one overrides an earlier.
  keep = true; // The stack's environment and parameters.
  name = "";
  values = new Map(); // What the user has typed, by parameter.
  unlisted = new Set(); // The parameters whose value is typed, though the cloud has a list for them.
  form = null; // The service's account of the files.
  choices = new Map(); // The cloud's {id: name}, by kind.
  reading = false;
  failure = null;
  #turn = 0;

  constructor(stack, etag, changed) {
    Object.assign(this, { stack, etag, changed });
    this.tags = stack?.tags.join(", ") ?? "";
    this.timeout = String(stack?.timeout_mins ?? "");
    this.rollback = stack ? !stack.disable_rollback : false;
    if (stack) queueMicrotask(() => this.describe());
  }

  choose(files) {
    return this.describe(async () => {
      const paths = await this.chosen.add(files);
      const loose = files.every((file) => !file.webkitRelativePath);
      const environments = paths.filter((path) => this.chosen.isEnvironment(path));
      const roots = this.chosen.roots(paths);
      // One file that looks like nothing is most likely a template with a mistake, which the service will name.
      const lone = !this.template && paths.length === 1 && !environments.length && paths[0];
      this.template = roots.length === 1 ? roots[0] : lone || this.template;
      // A folder often has an environment for each site, so none of those is taken unasked.
      if (loose) this.environments = [...new Set([...this.environments, ...environments])];
    });
  }

  /** Makes a change to which files are used, and asks for the form again. */
  async describe(change) {
    const turn = ++this.#turn;
    const result = { form: null, failure: null };
    this.reading = true;
    try {
      const changing = change?.();
      this.changed();
      await changing;
      if (this.template || this.stack) result.form = await this.#readForm();
    } catch (error) {
      result.failure = error.message;
      if (error.status === undefined) reportError(error);
    }
    if (turn !== this.#turn) return;
    Object.assign(this, result, { reading: false });
    for (const { choices } of this.form?.parameters ?? []) if (choices) this.#readChoices(choices);
    this.changed();
  }

  /** Gives the saved plan's id. */
  async plan() {
    if (!this.form || this.reading) throw new HttpError("The files are not ready.");
    const { request, parameters } = this.form;
    const typed = parameters.filter((each) => this.values.has(each.name) && this.values.get(each.name) !== each.text);
    const values = Object.fromEntries(typed.map(({ name }) => [name, this.values.get(name)]));
    const body = {
      ...request,
      tags: this.tags
        .split(",")
        .map((each) => each.trim())
        .filter(Boolean),
      timeout_mins: this.timeout ? Number(this.timeout) : undefined,
      disable_rollback: !this.rollback,
    };
    if (request.environment_files.length && typed.length) {
      body.files = { ...request.files, [FORM_FILE]: JSON.stringify({ parameters: values }) };
      body.environment_files = [...request.environment_files, FORM_FILE];
    } else {
      body.parameters = values;
    }
    if (!this.stack) return savePlan("POST", ["stacks"], { ...body, stack_name: this.name.trim() });
    return savePlan(this.#keeps ? "PATCH" : "PUT", this.#path, body);
  }

  get #keeps() {
    return this.keep || !this.template;
  }

  get #path() {
    return this.stack ? pathTo({ name: this.stack.stack_name, id: this.stack.id }) : [];
  }

  async #readForm() {
    const body = { template: this.template, environments: [...this.environments], keep: this.#keeps };
    const files = new Map();
    for (let wanted = [this.template, ...this.environments].filter(Boolean); ;) {
      for (const path of wanted) files.set(path, await this.chosen.inBase64(path));
      const { content } = await ask("POST", ["console", ...this.#path, "form"], {
        body: { ...body, files: Object.fromEntries(files) },
      });
      if (!content.wanted) return content;
      wanted = content.wanted;
    }
  }

  async #readChoices(kind) {
    if (this.choices.has(kind)) return;
    this.choices.set(kind, {});
    // Without the list, a name can still be typed.
    this.choices.set(kind, (await read(["console", "choices", kind]).catch(() => ({ names: {} }))).names);
    this.changed();
  }
}
