// The critical path: from the work that ended an operation, back through whatever each piece waited for last.

import { keyOf } from "./operation.js";
import { toneOf } from "./status.js";

/** The spans on the path, as a set, those in nested stacks included. */
export function criticalPath(tree, spans, limit, path = new Set()) {
  for (let span = finalSpan(spans, limit); span; span = awaited(tree, spans, span)) {
    path.add(span);
    criticalPath(tree, span.inner, span.last, path);
  }
  return path;
}

function finalSpan(spans, limit) {
  const ended = lastToEnd(spans.filter((span) => span.last < limit));
  const unfinished = spans.findLast((span) => span.last >= limit);
  // A failure ends an operation at once, whatever else is still going on.
  return !unfinished || (limit < Infinity && ended && toneOf(ended.status) === "failed") ? ended : unfinished;
}

function awaited(tree, spans, span) {
  const earlier = spans.filter((each) => each.last < span.first);
  const resources = tree.resourcesOf(span.stack);
  // Taking down follows an order that the API does not show, and what has gone has no edges. Time must tell.
  if (["DELETE", "SUSPEND"].includes(span.action) || !resources.has(span.name)) return lastToEnd(earlier);
  // A resource that needed no change passes the wait on to those before it.
  const worked = new Set(earlier.filter((each) => each.last > span.phase).map(keyOf));
  const needed = new Set([span.name]);
  for (const name of needed) {
    if (name !== span.name && worked.has(keyOf({ stack: span.stack, name }))) continue;
    for (const before of resources.get(name)?.needs ?? []) needed.add(before);
  }
  return lastToEnd(
    earlier.filter((each) => each.last < span.phase || (each.stack === span.stack && needed.has(each.name))),
  );
}

/** Of those that ended in the same round, one that was merely aborted held nothing up. */
function lastToEnd(spans) {
  const later = (a, b) => (a.end - b.end || Boolean(b.aborted) - Boolean(a.aborted) || a.last - b.last) > 0;
  return spans.reduce((best, span) => (!best || later(span, best) ? span : best), null);
}
