// A stack's last operation, read from its events as spans of work. A rollback counts with the operation that it undoes.

import { actionOf, toneOf } from "./status.js";

const isOwn = (event, stackId) => event.name === null && event.stack === stackId;

export const keyOf = ({ stack, name }) => `${stack}/${name}`;

/** {index, whole} of the event that began the last operation. Not `whole`: only its rollback is among the events. */
export function startOf(events, stackId) {
  let found = null;
  for (let index = events.length - 1; index >= 0 && !found?.whole; index--) {
    const event = events[index];
    if (isOwn(event, stackId) && toneOf(event.status) === "busy") {
      found = { index, whole: actionOf(event.status) !== "ROLLBACK" };
    }
  }
  return found;
}

/**
 * Null if the events hold no operation. Events of one round share a time, so besides `start` and `end` in seconds,
 * the operation and each span have `first` and `last`: places among `events`. What goes on has no `end` yet.
 * A span is `aborted` if it failed only after its stack had.
 */
export function lastOperation(tree, stackId) {
  return tree.derived(`operation ${stackId}`, () => {
    const all = tree.eventsWithin(stackId);
    const begun = startOf(all, stackId);
    return begun && operationOf(tree, stackId, all.slice(begun.index));
  });
}

/**
 * The same for an entry of the root's history, which has whole seconds. `twins` is how many of its action began
 * earlier in the same second. Scaling and restarts are operations of a nested stack.
 */
export function pastOperation(tree, entry, twins) {
  const from = Date.parse(entry.time) / 1000;
  const to = entry.end_time ? Date.parse(entry.end_time) / 1000 + 1 : Infinity;
  const nested = ["scaling", "restart"].includes(entry.cause);
  const opens = (event) => event.name === null && toneOf(event.status) === "busy";
  const fits = (event) =>
    nested ? event.time <= from + 1 : event.stack === tree.root.id && actionOf(event.status) === entry.action;
  const begun = tree.events.filter((event) => event.time >= from && event.time <= to && opens(event) && fits(event));
  const first = begun[twins];
  if (!first) return null;
  const all = tree.eventsWithin(first.stack);
  const rest = all.slice(all.indexOf(first));
  const next = rest.findIndex((event, place) => place && opens(event) && event.stack === first.stack);
  return operationOf(tree, first.stack, next < 0 ? rest : rest.slice(0, next));
}

function operationOf(tree, stackId, events) {
  const own = events.filter((event) => isOwn(event, stackId));
  const ending = toneOf(own.at(-1).status) === "busy" ? null : own.at(-1);
  const last = ending ? events.indexOf(ending) : Infinity;
  const actions = [...new Set(own.map((event) => actionOf(event.status)))];
  const spans = markReplaced(spansOf(events, last));
  const failed = own.findLast((event) => toneOf(event.status) === "failed");
  const failing = own.slice(0, own.indexOf(failed)).findLast((event) => toneOf(event.status) === "busy");
  const failure = failed && { reason: failed.reason, first: events.indexOf(failing), last: events.indexOf(failed) };
  return { actions, failure, start: own[0].time, end: ending?.time, last, spans, top: nest(spans, tree, stackId) };
}

/** A resource that has one object made and another deleted has been replaced. */
function markReplaced(spans) {
  const both = spans.filter((span) => ["CREATE", "DELETE"].includes(span.action));
  for (const same of Map.groupBy(both, keyOf).values()) {
    for (const span of same) {
      span.replaces = same.some(
        (other) =>
          other.action !== span.action && other.physicalId && span.physicalId && other.physicalId !== span.physicalId,
      );
    }
  }
  return spans;
}

function spansOf(events, limit) {
  const spans = [];
  const latest = new Map();
  const phases = new Map(); // Where each stack's own operation began: a rolling update has one for each batch.
  const failures = new Map(); // Where each stack last failed.
  events.forEach((event, place) => {
    const [action, tone] = [actionOf(event.status), toneOf(event.status)];
    if (event.name === null) {
      if (tone === "busy") phases.set(event.stack, place);
      if (tone === "failed") failures.set(event.stack, place);
      return;
    }
    const held = latest.get(keyOf(event));
    const [open, same] = [held?.last === Infinity, held?.action === action];
    const ending = { end: event.time, last: place };
    if (open && same) {
      const aborted = tone === "failed" && failures.get(event.stack) > held.first;
      const physicalId = event.physicalId ?? held.physicalId;
      if (tone !== "busy") Object.assign(held, event, ending, { aborted, physicalId });
      return;
    }
    // A resource can fail before it begins. Anything else is a remark, such as a signal or a finding.
    const begins = tone === "busy" || (tone === "failed" && !(same && held.status === event.status));
    if (!begins || place > limit || action === "HEALTH" || action === "SIGNAL") return;
    if (open) Object.assign(held, ending, { status: `${held.action}_SUPERSEDED` });
    const span = { ...event, action, start: event.time, first: place, last: Infinity, inner: [] };
    span.phase = phases.get(event.stack) ?? 0;
    if (tone === "failed") Object.assign(span, ending, { aborted: failures.get(event.stack) > span.phase });
    spans.push(span);
    latest.set(keyOf(event), span);
  });
  return spans;
}

/** Puts the work in a nested stack inside its owner's span, and returns the rest. */
function nest(spans, tree, stackId) {
  const latest = new Map();
  return spans.filter((span) => {
    latest.set(keyOf(span), span);
    const owner = span.stack !== stackId && tree.ownerOf(span.stack);
    const around = owner && latest.get(keyOf(owner));
    if (!around || around.last < span.first) return true;
    around.inner.push(span);
    return false;
  });
}
