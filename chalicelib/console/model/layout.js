// Where a graph's boxes and lines go: in columns from left to right, each box after those that it needs.

import { inOrder, parts, reduced, reversed } from "./edges.js";

const TALLEST = 24; // Boxes in a column, beyond which it is folded into several.
const MOST_BENDS = 2000;
const SWEEPS = 8;

/**
 * `box` is {width, height, gapX, gapY}. Unconnected parts are set in rows, `room` wide.
 * Returns {width, height, places: Map(name → {x, y}), lines: [{from, to, points}]}; a point is a slot's left middle.
 */
export function layout(needs, box, room) {
  const drawn = parts(reduced(needs))
    .sort((a, b) => b.size - a.size)
    .map((part) => arrange(part, box));
  const limit = drawn.reduce((widest, part) => Math.max(widest, part.width), room);
  const whole = { width: 0, height: 0, places: new Map(), lines: [] };
  let [x, y] = [0, 0];
  for (const part of drawn) {
    if (x + part.width > limit) [x, y] = [0, whole.height + box.gapY];
    for (const slot of part.slots) {
      [slot.x, slot.y] = [slot.x + x, slot.y + y];
      if (slot.name !== null) whole.places.set(slot.name, { x: slot.x, y: slot.y - box.height / 2 });
    }
    whole.lines = whole.lines.concat(part.lines);
    whole.width = Math.max(whole.width, x + part.width);
    whole.height = Math.max(whole.height, y + part.height);
    x += part.width + (part.lines.length ? box.gapX : box.gapY);
  }
  return whole;
}

function arrange(needs, box) {
  const ranks = rank(needs);
  const columns = [];
  const add = (name, column) => {
    const slot = { name, size: name === null ? 0 : box.height, x: 0, y: 0, left: [], right: [] };
    (columns[column] ??= []).push(slot);
    return slot;
  };
  const boxes = new Map([...needs.keys()].map((name) => [name, add(name, ranks.get(name))]));
  const pairs = [...needs].flatMap(([to, before]) => before.map((from) => [from, to]));
  const bends = pairs.reduce((sum, [from, to]) => sum + ranks.get(to) - ranks.get(from) - 1, 0);
  const crowded = bends > MOST_BENDS || columns.some((column) => column.length > TALLEST);
  const lines = pairs.map(([from, to]) => {
    const points = [boxes.get(from)];
    // A long line gets an empty slot in each column that it crosses, and so passes between the boxes.
    for (let at = ranks.get(from) + 1; !crowded && at < ranks.get(to); at++) points.push(add(null, at));
    points.push(boxes.get(to));
    points.slice(1).forEach((slot, index) => {
      slot.left.push(points[index]);
      points[index].right.push(slot);
    });
    return { from, to, points };
  });
  (crowded ? fold : untangle)(columns, box);
  const slots = columns.flat();
  const top = slots.reduce((least, slot) => Math.min(least, slot.y - slot.size / 2), Infinity);
  for (const slot of slots) slot.y = Math.round(slot.y - top);
  const height = slots.reduce((most, slot) => Math.max(most, slot.y + slot.size / 2), 0);
  return { slots, lines, height, width: slots.at(-1).x + box.width };
}

/** Each name's column. One with more users than needs moves up to its first user, which shortens the lines. */
function rank(needs) {
  const [order, users, ranks] = [inOrder(needs), reversed(needs), new Map()];
  for (const name of order)
    ranks.set(
      name,
      needs.get(name).reduce((at, each) => Math.max(at, ranks.get(each) + 1), 0),
    );
  for (const name of order.reverse()) {
    if (users.get(name).length <= needs.get(name).length) continue;
    ranks.set(
      name,
      users.get(name).reduce((at, each) => Math.min(at, ranks.get(each) - 1), Infinity),
    );
  }
  return ranks;
}

function fold(columns, box) {
  let x = 0;
  for (const column of columns) {
    const rows = Math.max(TALLEST, Math.ceil(column.length / 3));
    column.forEach((slot, index) => {
      slot.x = x + Math.floor(index / rows) * (box.width + box.gapY);
      slot.y = (index % rows) * (box.height + box.gapY);
    });
    x = column.at(-1).x + box.width + box.gapX;
  }
}

/** Sweeps back and forth, moving each slot toward its neighbours. Few lines cross after that. */
function untangle(columns, box) {
  columns.forEach((column, index) => {
    for (const slot of column) slot.x = index * (box.width + box.gapX);
    settle(column, () => [], box.gapY);
  });
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of columns) settle(column, (slot) => slot.left, box.gapY);
    for (const column of columns.toReversed()) settle(column, (slot) => slot.right, box.gapY);
  }
  for (const column of columns) settle(column, (slot) => [...slot.left, ...slot.right], box.gapY);
  settle(columns[0], (slot) => slot.right, box.gapY);
}

/** Puts each slot level with its neighbours. Slots that would overlap form a block, which goes to their mean. */
function settle(column, neighbours, gap) {
  for (const slot of column) {
    const near = neighbours(slot);
    slot.wish = near.length ? near.reduce((sum, each) => sum + each.y, 0) / near.length : slot.y;
  }
  column.sort((a, b) => a.wish - b.wish);
  const blocks = [];
  let filled = 0;
  for (const slot of column) {
    slot.offset = filled + slot.size / 2;
    filled += slot.size + gap;
    let block = { slots: [slot], shift: slot.wish - slot.offset };
    while (blocks.length && blocks.at(-1).shift > block.shift) {
      const above = blocks.pop();
      const slots = [...above.slots, ...block.slots];
      block = { slots, shift: (above.shift * above.slots.length + block.shift * block.slots.length) / slots.length };
    }
    blocks.push(block);
  }
  for (const { slots, shift } of blocks) for (const slot of slots) slot.y = slot.offset + shift;
}
