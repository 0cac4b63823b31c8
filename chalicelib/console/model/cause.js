// The root cause of a failure, told from the order of events and never from their words.

import { keyOf, lastOperation } from "./operation.js";
import { toneOf } from "./status.js";

const failedByItself = (span) => toneOf(span.status) === "failed" && !span.aborted;

/**
 * Null if the stack's last operation has not failed. `span` is the deepest work in the first failure, and is missing
 * after a time-out or a cancel. `others` failed by themselves too, and `unfinished` were still at work.
 */
export function rootCause(tree, stackId) {
  return tree.derived(`cause ${stackId}`, () => {
    const { failure, spans, top } = lastOperation(tree, stackId) ?? {};
    if (!failure) return null;
    const during = (each) => each.first > failure.first && each.first < failure.last;
    // What was tried again is not what the stack failed for.
    const lastTries = new Set(new Map(spans.filter(during).map((each) => [keyOf(each), each])).values());
    const counts = (each) => failedByItself(each) && each.last < failure.last && lastTries.has(each);
    const deepest = (among) => {
      const first = among.filter(counts).sort((a, b) => a.last - b.last)[0];
      return first && (deepest(first.inner) ?? first);
    };
    const span = deepest(top);
    const atWork = (each) => during(each) && each.last > failure.last;
    return {
      reason: failure.reason,
      span,
      others: spans.filter(
        (each) => each !== span && lastTries.has(each) && failedByItself(each) && !each.inner.some(failedByItself),
      ),
      unfinished: spans.filter((each) => atWork(each) && !each.inner.some(atWork)),
    };
  });
}

/** The root cause's span, if this resource failed only in its wake. */
export function stoppedBy(tree, resource) {
  if (toneOf(resource.status) !== "failed") return null;
  const cause = rootCause(tree, tree.root.id)?.span;
  const spans = tree.derived(
    "spans",
    () => new Map(lastOperation(tree, tree.root.id)?.spans.map((each) => [keyOf(each), each])),
  );
  return spans.get(keyOf(resource))?.aborted ? cause : null;
}

/** As `toneOf`, with stopped for such a resource. */
export const toneIn = (tree, resource) => (stoppedBy(tree, resource) ? "stopped" : toneOf(resource.status));
