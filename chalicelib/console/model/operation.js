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
  const all = tree.eventsWithin(stackId);
  const begun = startOf(all, stackId);
  if (!begun) return null;
  const events = all.slice(begun.index);
  const own = events.filter((event) => isOwn(event, stackId));
  const ending = toneOf(own.at(-1).status) === "busy" ? null : own.at(-1);
  const last = ending ? events.indexOf(ending) : Infinity;
  const actions = [...new Set(own.map((event) => actionOf(event.status)))];
  const spans = spansOf(events, last);
  const failure = own.findLast((event) => toneOf(event.status) === "failed");
  return { actions, failure, start: own[0].time, end: ending?.time, last, spans, top: nest(spans, tree, stackId) };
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
      if (tone !== "busy") Object.assign(held, event, ending, { aborted });
      return;
    }
    // A resource can fail before it begins. Anything else is a remark, such as a signal or a finding.
    const begins = tone === "busy" || (tone === "failed" && !(same && held.status === event.status));
    if (!begins || place > limit || action === "HEALTH" || action === "SIGNAL") return;
    if (open) Object.assign(held, ending, { status: `${held.action}_SUPERSEDED` });
    const span = { ...event, action, start: event.time, first: place, last: Infinity, inner: [] };
    spans.push(Object.assign(span, { phase: phases.get(event.stack) ?? 0 }, tone === "failed" && ending));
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
