// Where the reader is, with every filter and order. It is kept in the URL's fragment, so that a link says it all:
// #/, #/new, #/plans, #/plans/ID, or #/stacks/NAME/ID/TAB?project=ID&in=NESTED&in=DEEPER&resource=NAME&q=WORDS

export const TABS = ["graph", "resources", "timeline", "events", "history", "template", "outputs", "drift"];
/** Pages that stand where a tab does. Each shows what it would do, and does it only when told to. */
export const ACTIONS = ["update", "delete", "cancel", "continue", "suspend", "resume", "unprotect"];
export const HOME = "#/";

// What belongs to one view, and is left behind with it.
const OF_THE_VIEW = ["q", "sort", "only", "at", "file"];
const KEYS = ["project", "resource", "object", ...OF_THE_VIEW];
const NEW_VIEW = Object.fromEntries(OF_THE_VIEW.map((key) => [key, null]));

/** `page` is stacks, stack, new or plans. `inside` names the resources that lead to a nested stack. */
export function currentRoute() {
  const [, path = "", search] = /^#\/([^?]*)(?:\?(.*))?$/.exec(location.hash) ?? [];
  const query = new URLSearchParams(search);
  const route = { page: "stacks", inside: [], ...Object.fromEntries(KEYS.map((key) => [key, query.get(key)])) };
  try {
    const [page, name, id, asked] = path.split("/").map(decodeURIComponent);
    if (page === "new" || page === "plans") return { ...route, page, plan: name };
    if (page !== "stacks" || !name || !id) return route;
    const tab = [...TABS, ...ACTIONS].includes(asked) ? asked : TABS[0];
    const rootOnly = tab === "history" || ACTIONS.includes(tab);
    return { ...route, page: "stack", name, id, tab, inside: rootOnly ? [] : query.getAll("in") };
  } catch {
    return route; // Not valid percent-encoding.
  }
}

/** The link to a route with some of it changed. */
export function link(route, changes = {}) {
  const elsewhere = ["tab", "inside"].some((key) => key in changes && String(changes[key]) !== String(route[key]));
  const to = { ...route, ...(elsewhere && NEW_VIEW), ...("resource" in changes && { object: null }), ...changes };
  const query = new URLSearchParams((to.inside ?? []).map((each) => ["in", each]));
  for (const key of KEYS) if (to[key]) query.set(key, to[key]);
  const parts = { stack: ["stacks", to.name, to.id, to.tab ?? TABS[0]], plans: ["plans", to.plan], new: ["new"] };
  const path = (parts[to.page] ?? []).filter(Boolean).map(encodeURIComponent).join("/");
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

/** The link to another page of the same project. */
export const linkToPage = ({ project }, page, more) => link({ project, page, ...more });

/** The link to the resource at a path of names from the root, on the graph. */
export const linkToResource = (route, path, more) =>
  link(route, { ...NEW_VIEW, tab: "graph", inside: path.slice(0, -1), resource: path.at(-1), ...more });

/** The link to one of the root's tabs or actions. */
export const linkToRoot = (route, tab, more) => link(route, { ...NEW_VIEW, tab, inside: [], resource: null, ...more });
