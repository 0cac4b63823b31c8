// Where the reader is, kept in the URL's fragment: #/stacks/NAME/ID/TAB?in=NESTED&in=DEEPER&resource=NAME

export const TABS = ["graph", "timeline", "events", "outputs", "drift"];
export const HOME = "#/";

/** Null for the list of stacks. `inside` names the resources that lead to a nested stack. */
export function currentRoute() {
  const found = /^#\/stacks\/([^/?]+)\/([^/?]+)(?:\/(\w*))?(?:\?(.*))?$/.exec(location.hash);
  if (!found) return null;
  const query = new URLSearchParams(found[4]);
  try {
    const [name, id] = found.slice(1, 3).map(decodeURIComponent);
    const tab = TABS.includes(found[3]) ? found[3] : TABS[0];
    return { name, id, tab, inside: query.getAll("in"), resource: query.get("resource") };
  } catch {
    return null; // Not valid percent-encoding.
  }
}

/** The link to a route with some of it changed. */
export function link(route, changes = {}) {
  const { name, id, tab = TABS[0], inside = [], resource = null } = { ...route, ...changes };
  const query = new URLSearchParams(inside.map((each) => ["in", each]));
  if (resource !== null) query.set("resource", resource);
  return `#/stacks/${encodeURIComponent(name)}/${encodeURIComponent(id)}/${tab}${query.size ? `?${query}` : ""}`;
}

/** The link to the resource at a path of names from the root, on the graph. */
export const linkToResource = (route, path) =>
  link(route, { tab: "graph", inside: path.slice(0, -1), resource: path.at(-1) });
