// A stack with all that is nested in it, kept up to date. Resources are read again only after something has happened.

import { byName } from "../format.js";
import { exactNumbers } from "../http.js";
import { ask, pages, read } from "../session.js";
import { History } from "./history.js";
import { pathTo } from "./links.js";
import { toneOf } from "./status.js";

const NONE = new Map();

export class Tree {
  stack = null; // As the API shows it, once its events and resources are here too.
  glimpse = null; // The same while those are first read, which is enough for a heading.
  version = 0; // Rises with each change.
  events = [];
  etag = null;
  checking = false; // A health check is under way.
  checksAsked = 0;
  #derived = new Map();
  #resources = new Map(); // By stack id, then by name.
  #owners = new Map(); // The resource that each nested stack is, as {stack, name}.
  #extras = new Map();

  constructor({ name, id }, changed) {
    this.root = { name, id };
    this.history = new History(this.root);
    this.changed = changed;
  }

  get busy() {
    if (!this.stack) return false;
    const statuses = [
      this.stack.stack_status,
      ...[...this.resourcesOf(this.root.id).values()].map((each) => each.status),
    ];
    return this.checking || statuses.some((status) => toneOf(status) === "busy");
  }

  async refresh() {
    // In this order, the events and the resources are never older than the status that they explain.
    const { content, headers } = await ask("GET", pathTo(this.root), { query: { resolve_outputs: false } });
    const [{ stack }, etag] = [content, headers.get("ETag")];
    if (!this.stack) {
      this.glimpse = stack;
      this.changed();
    }
    await this.history.readNewer();
    const same =
      this.history.events.at(-1) === this.events.at(-1) && JSON.stringify(stack) === JSON.stringify(this.stack);
    // Both must end before this does, or the next refresh would read the same older events a second time.
    const reads = [same ? this.#resources : this.#readResources(), this.history.readOlder()];
    await Promise.allSettled(reads);
    const [resources] = await Promise.all(reads);
    const { events } = this.history;
    this.etag = etag;
    if (same && events.length === this.events.length) return;
    Object.assign(this, { stack, events, version: this.version + 1 });
    this.#resources = resources;
    this.#owners = owners(resources, events);
    this.#derived.clear();
  }

  /** What `make` gives, worked out once until the stack or the `stamp` changes. */
  derived(key, make, stamp) {
    const held = this.#derived.get(key);
    if (!held || held.stamp !== stamp) this.#derived.set(key, { stamp, value: make() });
    return this.#derived.get(key).value;
  }

  resourcesOf(stackId) {
    return this.#resources.get(stackId) ?? NONE;
  }

  /** Every resource in a stack and below it, by name, each before those that it holds. */
  within(stackId) {
    if (!stackId) return [];
    return this.derived(`within ${stackId}`, () =>
      [...this.resourcesOf(stackId).values()]
        .sort((a, b) => byName(a.name, b.name))
        .flatMap((each) => [each, ...this.within(each.nested?.id)]),
    );
  }

  /** {name, id} of the stack that these resources' names lead to, if it exists. */
  at(inside) {
    return inside.reduce((stack, name) => this.resourcesOf(stack?.id).get(name)?.nested, this.root);
  }

  ownerOf(stackId) {
    return this.#owners.get(stackId);
  }

  /** The names of the resources from the root down to a resource, or to a stack if `name` is null. */
  pathOf({ stack, name }) {
    const owner = this.ownerOf(stack);
    return [...(owner ? this.pathOf(owner) : []), ...(name === null ? [] : [name])];
  }

  eventsWithin(stackId) {
    const inside = (id) => id === stackId || (this.#owners.has(id) && inside(this.ownerOf(id).stack));
    return stackId === this.root.id
      ? this.events
      : this.derived(`events ${stackId}`, () => this.events.filter((event) => inside(event.stack)));
  }

  /** {value, error} of any other GET. It is asked for when first wanted, and again whenever `stamp` has changed. */
  extra(segments, query, stamp = this.version) {
    const key = JSON.stringify([segments, query]);
    if (!this.#extras.has(key)) this.#extras.set(key, {});
    const held = this.#extras.get(key);
    if (!held.loading && (held.stamp !== stamp || Date.now() > held.retry)) {
      Object.assign(held, { loading: true, stamp, retry: Infinity });
      read(segments, { ...query, mask: true }, exactNumbers)
        .then(
          (value) => ({ value, error: null }),
          (error) => ({ value: null, error, retry: Date.now() + 5000 }),
        )
        .then((result) => {
          Object.assign(held, result, { loading: false });
          this.changed();
        });
    }
    return held;
  }

  async #readResources() {
    const found = new Map();
    for await (const page of pages(["console", ...pathTo(this.root, "resources")], "resources")) {
      for (const resource of page.map(asResource)) {
        if (!found.has(resource.stack)) found.set(resource.stack, new Map());
        found.get(resource.stack).set(resource.name, resource);
      }
    }
    return found;
  }
}

const asResource = ({ home, ...row }) => ({ ...row, stack: home.id, address: pathTo(home, "resources", row.name) });

function owners(resources, events) {
  const found = new Map();
  // Of a nested stack that has gone, only events tell whose it was. Its parent always has an event before it does.
  const firstSeen = new Map();
  events.forEach((event, index) => firstSeen.has(event.stack) || firstSeen.set(event.stack, index));
  for (const event of events) {
    if (firstSeen.get(event.physicalId) > firstSeen.get(event.stack)) found.set(event.physicalId, event);
  }
  for (const named of resources.values()) {
    for (const resource of named.values()) if (resource.nested) found.set(resource.nested.id, resource);
  }
  return found;
}
