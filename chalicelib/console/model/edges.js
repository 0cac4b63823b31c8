// A dependency graph's shape, apart from where it is drawn. A graph is a Map from each name to the names that it needs.

/** The names, each after all that it needs. */
export function inOrder(needs) {
  const users = reversed(needs);
  const waiting = new Map([...needs].map(([name, before]) => [name, before.length]));
  const order = [...needs.keys()].filter((name) => !waiting.get(name));
  for (const name of order) {
    for (const user of users.get(name)) {
      waiting.set(user, waiting.get(user) - 1);
      if (!waiting.get(user)) order.push(user);
    }
  }
  return order;
}

export function reversed(needs) {
  const users = new Map([...needs.keys()].map((name) => [name, []]));
  for (const [name, before] of needs) for (const each of before) users.get(each).push(name);
  return users;
}

/** Without the edges that a longer path implies. The order is the same, with far fewer lines. */
export function reduced(needs) {
  const bits = new Map();
  const ancestors = new Map();
  const fewer = new Map(needs);
  for (const name of inOrder(needs)) {
    const far = needs.get(name).reduce((all, each) => all | ancestors.get(each), 0n);
    fewer.set(
      name,
      needs.get(name).filter((each) => !(far & bits.get(each))),
    );
    ancestors.set(
      name,
      fewer.get(name).reduce((all, each) => all | bits.get(each), far),
    );
    bits.set(name, 1n << BigInt(bits.size));
  }
  return fewer;
}

/** The connected parts, each a graph. */
export function parts(needs) {
  const users = reversed(needs);
  const homes = new Map();
  const found = [];
  for (const [name, before] of needs) {
    if (!homes.has(name)) {
      const reached = new Set([name]);
      for (const each of reached) for (const next of [...needs.get(each), ...users.get(each)]) reached.add(next);
      found.push(new Map());
      for (const each of reached) homes.set(each, found.at(-1));
    }
    homes.get(name).set(name, before);
  }
  return found;
}
