// The root cause of a failure: the deepest resource that the stack's own reason blames.

import { toneOf } from "./status.js";

/** {span, others}: `span` is missing if no resource is to blame; `others` failed by themselves, not in its wake. */
export function rootCause(tree, stackId, operation) {
  const depth = tree.pathOf({ stack: stackId, name: null }).length;
  const failed = (span) =>
    toneOf(span.status) === "failed" && !span.aborted && !span.reason.endsWith("restart aborted");
  const own = operation.spans.filter((span) => failed(span) && !span.inner.some(failed));
  const blamed = (span) => {
    const dotted = tree
      .pathOf(span)
      .slice(depth)
      .map((name) => `resources.${name}`)
      .join(".");
    const said = `${operation.failure.reason} `;
    return [".", ":", ";", " "].some((after) => said.includes(` ${dotted}${after}`));
  };
  const span = own.find(blamed);
  return { span, others: own.filter((each) => each !== span) };
}
