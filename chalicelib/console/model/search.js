// Finding and ordering the rows of a list.

import { byName } from "../format.js";

// An id is full of digits, so a shorter word would be in many by chance.
const ID_FROM = 8;

const wordsOf = (filter) => filter.toLowerCase().split(/\s+/);

/** What a row is found by. `names` count for more than `texts`. */
export const searchable = (names, texts, id) => ({
  names: names.filter(Boolean).map((each) => each.toLowerCase()),
  text: [...names, ...texts].join(" ").toLowerCase(),
  id: id?.toLowerCase() ?? "",
});

/** The rows that have every word of the filter, in their order. */
export function filtered(filter, rows) {
  if (!filter) return rows;
  const words = wordsOf(filter);
  return rows.filter(({ text, id }) =>
    words.every((word) => text.includes(word) || (word.length >= ID_FROM && id.includes(word))),
  );
}

/** The same, with those that the filter names outright first, and then those whose name begins with a word of it. */
export function ranked(filter, rows) {
  if (!filter) return rows;
  const words = [filter.toLowerCase(), ...wordsOf(filter).reverse()];
  const ranks = [];
  for (const row of filtered(filter, rows)) {
    let rank = words.findIndex((word) => row.names.includes(word));
    if (rank < 0) rank = words.length + Number(!row.names.some((name) => words.some((word) => name.startsWith(word))));
    (ranks[rank] ??= []).push(row);
  }
  return ranks.flat();
}

/** `sort` is a column's key, after a minus for the reverse order. Any other leaves the rows as they are. */
export function sorted(sort, columns, rows) {
  const column = columns.find((each) => each.value && each.key === sort?.replace(/^-/, ""));
  if (!column) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keyed = rows.map((row) => [String(column.value(row) ?? ""), row]);
  return keyed.sort(([a], [b]) => (a === b ? 0 : sign * byName(a, b))).map(([, row]) => row);
}
