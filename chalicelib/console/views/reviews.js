// The pages on which an action is read before it is taken: delete, cancel, continue, suspend, resume and unprotect.

import { h } from "../dom.js";
import { count, words } from "../format.js";
import { pathTo } from "../model/links.js";
import { deletePlan } from "../model/plan.js";
import { actionOf, toneOf } from "../model/status.js";
import { linkToRoot } from "../route.js";
import { ask } from "../session.js";
import { PROTECTED, offered, waitingAtHooks, withoutProtection } from "./actions.js";
import { updateSheet } from "./form.js";
import { empty, loading, moreButton, problem, table, whenLoaded, worker } from "./parts.js";
import { heldPlan, planSheet } from "./plan.js";

const SHEETS = {
  update: updateSheet,
  delete: deleteSheet,
  cancel: cancelSheet,
  continue: continueSheet,
  suspend: visitSheet,
  resume: visitSheet,
  unprotect: unprotectSheet,
};

export function reviewTab(context) {
  const { tree, route, view, access } = context;
  if (!access.ready) return loading();
  if (!view.working && !offered(context).includes(route.tab)) {
    if (!access.canWrite) return empty("You may only read", "Your roles in this project allow no changes.");
    const guarded = route.tab === "delete" && tree.stack.tags.includes(PROTECTED);
    return empty(
      `Cannot ${route.tab} now`,
      guarded ? "The stack is protected." : `Its status is: ${words(tree.stack.stack_status)}.`,
    );
  }
  return h("div", { class: "sheet" }, SHEETS[route.tab](context));
}

function deleteSheet(context) {
  const { tree, view } = context;
  const held = heldPlan(view, () => deletePlan(tree.root));
  return [
    h("h2", null, `Plan to delete ${tree.root.name}`),
    whenLoaded(held, (plan) => planSheet(context, plan, "Delete this stack")),
  ];
}

/** A request holds only for the stack as it was when the page was opened. */
function act({ tree, view }, action) {
  const headers = { "If-Match": view.keep("etag", () => tree.etag) };
  return () => ask("POST", pathTo(tree.root, "actions"), { headers, body: { [action]: null } });
}

function cancelSheet(context) {
  const { tree } = context;
  const updating = actionOf(tree.stack.stack_status) === "UPDATE";
  const busy = tree.within(tree.root.id).filter((each) => toneOf(each.status) === "busy");
  const stop = ["Stop, and undo nothing", act(context, "cancel_without_rollback")];
  return sheet(context, {
    title: `Cancel the ${updating ? "update" : "create"} of ${tree.root.name}`,
    text: `${updating ? "Rolling back returns to the last template that was built, and deletes what this update has made. " : ""}Stopping leaves the stack failed, with all that it has.`,
    resources: busy,
    buttons: updating ? [["Cancel and roll back", act(context, "cancel_update")], stop] : [stop],
  });
}

function continueSheet(context) {
  const waiting = waitingAtHooks(context.tree);
  const clear = (resources) => async () => {
    for (const { address, hooks } of resources) {
      for (const hook of hooks) await ask("POST", [...address, "signal"], { body: { unset_hook: hook } });
    }
  };
  const one = (each) => [each.hooks.join(", "), " ", waiting.length > 1 && button(context, "Clear", clear([each]))];
  return sheet(context, {
    title: `Continue ${context.tree.root.name}`,
    text: "The operation waits at these hooks, and goes on where they are cleared.",
    resources: waiting,
    last: ["Hook", one],
    buttons: [[`Clear ${count(waiting.length, "hook")}`, clear(waiting)]],
  });
}

function visitSheet(context) {
  const { tree, route } = context;
  return sheet(context, {
    title: `${words(route.tab)} ${tree.root.name}`,
    text: `Those of these resources that can be ${route.tab === "suspend" ? "suspended" : "resumed"} will be, such as servers and alarms. Nothing is deleted.`,
    resources: tree.within(tree.root.id).filter((each) => each.physicalId && !each.nested),
    buttons: [[`${words(route.tab)} this stack`, act(context, route.tab)]],
  });
}

function unprotectSheet(context) {
  const { tree, view } = context;
  const request = view.keep("request", () => ({
    headers: { "If-Match": tree.etag },
    body: withoutProtection(tree.stack),
  }));
  return sheet(context, {
    title: `Unprotect ${tree.root.name} without a plan`,
    text: "This removes the tag, in an update to the template that the stack last had. That update is still protected, so it may make or change what an earlier one left undone, but fails where it would replace or delete a resource. The tag is removed even then, and the next plan shows what is left to do.",
    resources: [],
    buttons: [["Remove the protection", () => ask("PATCH", pathTo(tree.root), request)]],
  });
}

const button = ({ route, view, refresh }, label, work, attributes) =>
  worker(
    view,
    label,
    async () => {
      await work();
      refresh();
      return linkToRoot(route, "graph");
    },
    attributes,
  );

function sheet(context, { title, text, resources, buttons, last = ["Status", (each) => words(each.status)] }) {
  const { tree, view } = context;
  const row = (each) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, tree.pathOf(each).join(" / ")),
      h("td", { class: "muted" }, each.type),
      h("td", null, last[1](each)),
    );
  return [
    h("h2", null, title),
    h("p", null, text),
    resources.length > 0 &&
      table("differences stacking", ["Resource", "Type", last[0]], resources.slice(0, view.rows).map(row)),
    resources.length > view.rows &&
      moreButton(`Show more of the ${count(resources.length - view.rows, "other")}`, view.more),
    h(
      "div",
      { class: "confirm", "data-key": "confirm" },
      view.failure && problem(view.failure),
      buttons.map(([label, work], index) => button(context, label, work, { class: !index && "primary" })),
    ),
  ];
}
