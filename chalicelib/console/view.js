// What one visit to a page holds that is not worth a link, and the ways in which the page changes itself.

import { currentRoute, link } from "./route.js";

const ROWS = 200;

let latest;

export class View {
  filter = "";
  rows = ROWS;
  zoom = null;
  working = false;
  failure = null; // Of the last `run`.
  #navigate;
  #kept = new Map();

  constructor(draw, navigate) {
    this.draw = draw;
    this.#navigate = navigate;
    latest = this;
  }

  set(values) {
    Object.assign(this, values);
    this.draw();
  }

  more = () => this.set({ rows: this.rows * 3 });

  /** What `make` gave when it was first wanted. */
  keep(name, make) {
    if (!this.#kept.has(name)) this.#kept.set(name, make());
    return this.#kept.get(name);
  }

  /** Changes a filter or an order in the link, without making a step for Back. */
  refine(changes) {
    history.replaceState(null, "", link(currentRoute(), changes));
    this.#navigate();
  }

  /** Does one thing at a time, and then follows the link that `work` gives, unless the reader has gone elsewhere. */
  async run(work) {
    if (this.working) return;
    this.set({ working: true, failure: null });
    try {
      const next = await work();
      if (next && latest === this) location.hash = next;
    } catch (error) {
      this.failure = error.message;
      if (error.status === undefined) reportError(error);
    }
    this.set({ working: false });
  }
}
