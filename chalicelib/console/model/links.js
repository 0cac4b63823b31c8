// The API names the stack of a resource or an event only in its links.

/** {name, id} of the stack that a link leads to, if there is such a link. */
export function linkedStack({ links }, rel) {
  const parts = links.find((link) => link.rel === rel)?.href.split("/");
  return parts && { name: decodeURIComponent(parts.at(-2)), id: parts.at(-1) };
}

export const pathTo = (stack, ...rest) => ["stacks", stack.name, stack.id, ...rest];

/** Deeper than any deployment lets stacks nest. */
export const ALL_NESTED = { nested_depth: 100 };
