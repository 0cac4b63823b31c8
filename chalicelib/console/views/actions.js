// The actions that a stack's page offers. Each leads to a plan, but for a check, which changes nothing.

import { h } from "../dom.js";
import { pathTo } from "../model/links.js";
import { savePlan } from "../model/plan.js";
import { actionOf, toneOf } from "../model/status.js";
import { linkToPage, linkToRoot } from "../route.js";
import { ask } from "../session.js";
import { worker } from "./parts.js";

export const PROTECTED = "latent:protected";
const FORBIDDEN_BY_PROTECTION = ["StackProtected", "ResourceProtected"];

export const withoutProtection = (stack) => ({ tags: stack.tags.filter((each) => each !== PROTECTED) });

/** What this login may do to the root as it stands. The service still has the last word. */
export function offered({ tree, access }) {
  const { stack_status: status, tags, deletion_time: deleted } = tree.stack;
  const [action, tone] = [actionOf(status), toneOf(status)];
  if (!access.canWrite || deleted) return [];
  const remove = tags.includes(PROTECTED) || status === "DELETE_IN_PROGRESS" ? [] : ["delete"];
  const hooks = waitingAtHooks(tree).length ? ["continue"] : [];
  if (tone === "busy") return [...hooks, ...(["CREATE", "UPDATE"].includes(action) ? ["cancel"] : []), ...remove];
  if (action === "DELETE") return remove;
  if (action === "SUSPEND" || status === "RESUME_FAILED") return ["resume", ...remove];
  const guard = tags.includes(PROTECTED) ? "unprotect" : "protect";
  return [...hooks, "update", "check", ...(tone === "failed" ? [] : ["repair"]), "suspend", guard, ...remove];
}

export const waitingAtHooks = (tree) =>
  tree.derived("hooks", () => tree.within(tree.root.id).filter((each) => each.hooks.length));

/** It has the service save a plan for a request to the root, and shows that. */
export const planButton = ({ tree, route, view }, label, method, segments, body) =>
  worker(
    view,
    label,
    async () => linkToPage(route, "plans", { plan: await savePlan(method, pathTo(tree.root, ...segments), body) }),
    { "data-key": label },
  );

export const repairButton = (context, label, removeAdded) =>
  planButton(context, label, "POST", ["repair"], { remove_added: removeAdded });

export function actionBar(context) {
  const { tree, route, view, refresh } = context;
  const page = (name, label, style = "") =>
    h("a", { class: `button ${style}`, href: linkToRoot(route, name), "data-key": name }, label);
  const check = async () => {
    await ask("POST", pathTo(tree.root, "health"));
    Object.assign(tree, { checking: true, checksAsked: tree.checksAsked + 1 });
    refresh();
    return linkToRoot(route, "drift");
  };
  // A failed update may have left a deletion that protection forbids. Then no update has a plan, not even this one.
  const unprotect = async () => {
    try {
      const plan = await savePlan("PATCH", pathTo(tree.root), withoutProtection(tree.stack));
      return linkToPage(route, "plans", { plan });
    } catch (error) {
      if (!FORBIDDEN_BY_PROTECTION.includes(error.kind)) throw error;
      return linkToRoot(route, "unprotect");
    }
  };
  const controls = {
    update: () => page("update", "Update", "primary"),
    continue: () => page("continue", "Continue", "primary"),
    cancel: () => page("cancel", "Cancel"),
    check: () => worker(view, "Check for drift", check, { "data-key": "check" }),
    repair: () => repairButton(context, "Repair", false),
    suspend: () => page("suspend", "Suspend"),
    resume: () => page("resume", "Resume", "primary"),
    protect: () => planButton(context, "Protect", "PATCH", [], { tags: [...tree.stack.tags, PROTECTED] }),
    unprotect: () => worker(view, "Unprotect", unprotect, { "data-key": "unprotect" }),
    delete: () => page("delete", "Delete", "error"),
  };
  const names = offered(context);
  return (
    names.length > 0 &&
    h(
      "div",
      { class: "actions", role: "group", "aria-label": "Actions" },
      names.map((name) => controls[name]()),
    )
  );
}
