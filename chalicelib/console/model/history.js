// The events of a stack and of all that is nested in it. Each is fetched once.

import { read } from "../session.js";
import { ALL_NESTED, linkedStack, pathTo } from "./links.js";
import { startOf } from "./operation.js";

const PAGE = 2000;
const MOST = 40_000; // How far back to look for the start of the last operation.

export class History {
  events = []; // Oldest first.
  whole = false;
  since = Infinity; // A time. The next refresh goes back to before it.
  wanted = 0; // Above the number held, it makes the next refresh go further back.

  constructor(stack) {
    this.stack = stack;
  }

  /** At first, that is the newest page. */
  async readNewer() {
    if (!this.events.length && !this.whole) return this.#stepBack();
    for (let full = true; full;) {
      const { page, more } = await this.#page("asc", this.events.at(-1));
      this.events = this.events.concat(page);
      full = more;
    }
  }

  async readOlder() {
    while (!this.whole && this.#needsOlder()) await this.#stepBack();
  }

  async #stepBack() {
    const { page, more } = await this.#page("desc", this.events[0]);
    this.events = page.reverse().concat(this.events);
    this.whole = !more;
  }

  /** Whether every event since that time is here, or as many as are ever read unasked. */
  reaches(time) {
    return this.whole || this.events.length >= MOST || this.events[0]?.time < time;
  }

  #needsOlder() {
    const held = this.events.length;
    return (
      held < this.wanted || !this.reaches(this.since) || (held < MOST && !startOf(this.events, this.stack.id)?.whole)
    );
  }

  async #page(direction, after) {
    const query = { ...ALL_NESTED, sort_dir: direction, limit: PAGE, marker: after?.id };
    const { events, links } = await read(pathTo(this.stack, "events"), query);
    // A page of long events is cut short, and then has a link to the next.
    return { page: events.map(asEvent), more: events.length === PAGE || Boolean(links) };
  }
}

function asEvent(event) {
  const stack = linkedStack(event, "stack");
  const own = event.physical_resource_id === stack.id;
  return {
    id: event.id,
    time: event.event_timestamp,
    stack: stack.id,
    stackName: stack.name,
    name: own ? null : event.resource_name, // Null for an event of the stack itself.
    physicalId: event.physical_resource_id || null,
    status: event.resource_status,
    reason: event.resource_status_reason,
  };
}
