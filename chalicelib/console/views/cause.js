// Why a stack failed or rolled back, with what its guest printed.

import { h } from "../dom.js";
import { count, value } from "../format.js";
import { rootCause } from "../model/cause.js";
import { actionOf, toneOf } from "../model/status.js";
import { icon, problem } from "./parts.js";
import { resourceLink } from "./resource.js";

const OTHERS = 5;

export function causeCard({ tree, route, here, stack }) {
  const rolledBack = actionOf(stack.stack_status) === "ROLLBACK";
  if (!rolledBack && toneOf(stack.stack_status) !== "failed") return null;
  const cause = rootCause(tree, here.id);
  if (rolledBack && !cause) return null;
  const { span, others = [], unfinished = [] } = cause ?? {};
  const resource = span && tree.resourcesOf(span.stack).get(span.name);
  const reason = span ? span.reason.replace(`resources.${span.name}: `, "") : cause?.reason;
  const named = (each) => resourceLink(tree, route, each);
  const some = (label, spans) =>
    spans.length > 0 &&
    h(
      "p",
      { class: "others muted", "data-key": label },
      label,
      spans.slice(0, OTHERS).map(named),
      spans.length > OTHERS && `and ${count(spans.length - OTHERS, "other")}`,
    );
  return h(
    "section",
    { class: "cause failed", "aria-label": "Root cause", "data-key": "cause" },
    h(
      "h2",
      null,
      icon("failed"),
      "Root cause",
      span && named(span),
      resource && h("span", { class: "muted" }, resource.type),
    ),
    h("p", { class: "reason" }, reason ?? stack.stack_status_reason),
    // Once it has been rolled back or retried, its attributes are no longer those of the failure.
    resource?.status === span?.status && resource && guestOutput(tree.extra(resource.address)),
    some("Also failed:", others),
    some(span ? "Still at work then:" : "Had not finished:", unfinished),
  );
}

function guestOutput({ value: reply, error }) {
  if (error) return problem(`Its attributes could not be read. ${error.message}`);
  const attributes = reply?.resource?.attributes ?? {};
  const stream = ["stderr", "stdout"].find((name) => attributes[`deploy_${name}`]);
  if (!stream) return null;
  const text = h("pre", { tabindex: 0 }, h("span", null, value(attributes[`deploy_${stream}`])));
  return h("figure", null, h("figcaption", null, `The guest's ${stream}`), text);
}
