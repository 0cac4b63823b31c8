// A saved plan's page, and the way to one from the file that `latent plan --out` wrote.

import { h } from "../dom.js";
import { date } from "../format.js";
import { HttpError } from "../http.js";
import { savedPlan } from "../model/plan.js";
import { linkToPage } from "../route.js";
import { copyButton } from "./copy.js";
import { fileButton } from "./form.js";
import { crumbs, facts, notice, problem, whenLoaded } from "./parts.js";
import { heldPlan, planSheet } from "./plan.js";

const MOST_BYTES = 50_000_000;

export function plansPage(context) {
  const { route, view } = context;
  const home = ["Stacks", linkToPage(route, "stacks")];
  if (!route.plan) return { title: "Saved plan", body: [crumbs(home, ["Saved plan"]), opener(context)] };
  const held = heldPlan(view, () => savedPlan(route.plan));
  const saved = held.value?.saved;
  const stack = saved?.stack_id
    ? [[saved.stack_name, linkToPage(route, "stack", { name: saved.stack_name, id: saved.stack_id })]]
    : [];
  const title = saved ? `Plan to ${saved.action.toLowerCase()} ${saved.stack_name}` : "Plan";
  const body = [
    crumbs(home, ...stack, ["Plan"]),
    h("div", { class: "heading" }, h("h1", null, title), copyButton("the link", location.href)),
    whenLoaded(held, (plan) =>
      h(
        "section",
        { class: "card sheet", "aria-label": "Plan" },
        facts("beside", [
          ["Planned by", saved.author],
          ["Planned", date(saved.time)],
          ["Expires", date(saved.expires_time)],
        ]),
        saved.stale &&
          notice("stale", "The stack has changed since this plan was made, or the plan has been applied. Plan again."),
        planSheet(context, plan, "Apply this plan"),
      ),
    ),
  ];
  return { title, body };
}

function opener({ route, view, access }) {
  const open = ([file]) => view.run(async () => linkToPage(route, "plans", { plan: await idIn(file) }));
  return [
    h("h1", null, "Open a saved plan"),
    h(
      "section",
      { class: "card sheet" },
      h(
        "p",
        null,
        "Choose the file that ",
        h("code", null, "latent plan --out"),
        " wrote. What you review is the service's own copy.",
      ),
      access.canWrite && h("div", null, fileButton("Choose a plan's file", open)),
      view.failure && problem(view.failure),
    ),
  ];
}

async function idIn(file) {
  const refusal = (why) => new HttpError(`${file.name} is not a saved plan: ${why}.`);
  if (file.size > MOST_BYTES) throw refusal("it is too large");
  const content = await new Response(file).json().catch(() => {
    throw refusal("it is not JSON in UTF-8");
  });
  if (typeof content?.plan?.id !== "string" || !/^\w+$/.test(content.plan.id))
    throw refusal("it names no plan that the service has kept");
  return content.plan.id;
}
