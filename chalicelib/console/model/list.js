// A project's stacks, newest first.

import { pages } from "../session.js";
import { toneOf } from "./status.js";

const PAGE = 500;

export class StackList {
  stacks = null;
  whole = false;
  wanted = PAGE;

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
  }
}
