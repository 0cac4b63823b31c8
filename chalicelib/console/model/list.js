// A project's stacks, newest first, with what their last health checks found.

import { pages, read } from "../session.js";
import { toneOf } from "./status.js";

const PAGE = 500;
const OVERVIEWS = 25; // In one request.
const OVERVIEW_LIFE = 60_000;

const stampOf = (stack) => `${stack.stack_status} ${stack.updated_time}`;

/** A check that began before the stack's last update says nothing of what that has done. */
export const isOutdated = (health, stack) => Boolean(health.checked_time) && stack.updated_time > health.checked_time;

export class StackList {
  stacks = null;
  whole = false;
  wanted = PAGE;
  overviews = new Map(); // By stack id.
  projectNames = {}; // By id, for an admin.
  #named = false;

  constructor(changed) {
    this.changed = changed;
  }

  get busy() {
    return Boolean(this.stacks?.some((stack) => toneOf(stack.stack_status) === "busy"));
  }

  async refresh() {
    const stacks = [];
    let whole = true;
    for await (const page of pages(["stacks"], "stacks", { limit: PAGE })) {
      stacks.push(...page);
      whole = page.length < PAGE;
      if (stacks.length >= this.wanted) break;
    }
    Object.assign(this, { stacks, whole });
    this.changed();
    await Promise.all([this.#readOverviews(), this.#readProjectNames()]);
  }

  async #readOverviews() {
    const due = this.stacks.slice(0, this.wanted).filter((stack) => {
      const held = this.overviews.get(stack.id);
      return held?.stamp !== stampOf(stack) || Date.now() > held.until;
    });
    while (due.length) {
      const some = due.splice(0, OVERVIEWS);
      const found = (await read(["console", "overview"], { ids: some.map((each) => each.id).join() })).stacks;
      for (const stack of some) {
        this.overviews.set(stack.id, { ...found[stack.id], stamp: stampOf(stack), until: Date.now() + OVERVIEW_LIFE });
      }
      this.changed();
    }
  }

  async #readProjectNames() {
    if (this.#named || !this.stacks[0]?.project) return;
    this.#named = true;
    // Where Keystone does not list them, their ids will do.
    this.projectNames = (await read(["console", "choices", "keystone.project"]).catch(() => ({ names: {} }))).names;
  }
}
