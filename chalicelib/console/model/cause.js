// The root cause of a failure: the deepest resource that the stack's own reason blames.

import { toneOf } from "./status.js";

/** {span, others}: `span` is missing if no resource is to blame; `others` failed by themselves, not in its wake. */
export function rootCause(tree, stackId, operation) {
  const depth = tree.pathOf({ stack: stackId, name: null }).length;
  const failed = operation.spans.filter((span) => toneOf(span.status) === "failed");
  const leaves = failed.filter((span) => !span.inner.some((inner) => toneOf(inner.status) === "failed"));
  const blamed = (span) => {
    const dotted = tree.pathOf(span).slice(depth).map((name) => `resources.${name}`).join(".");
    const said = `${operation.failure.reason} `;
    return [".", ":", ";", " "].some((after) => said.includes(` ${dotted}${after}`));
  };
  const own = leaves.filter((span) => !/\b[A-Z]+ aborted \(|restart aborted/.test(span.reason));
  const span = own.find(blamed);
  return { span, others: own.filter((each) => each !== span) };
}
