// Making elements, and bringing the page in line with new ones. A string only ever becomes a text node.

const SVG_TAGS = new Set(["svg", "path", "circle"]);
const HANDLERS = ["onclick", "oninput", "onchange", "onkeydown", "onsubmit"];

const HELD = Symbol("The properties that a field must keep");

/**
 * Attributes and children that are null, undefined or false are left out. `held` has properties, such as a field's
 * value, that a redraw sets too, whatever has been typed.
 */
export function h(tag, given, ...children) {
  const { held, ...attributes } = given ?? {};
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else setAttribute(element, name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return held ? Object.assign(element, held, { [HELD]: held }) : element;
}

export const classes = (...names) => names.filter(Boolean).join(" ");

/**
 * Gives `live` the attributes and children of `fresh`, keeping every node that it can, and with them the focus, the
 * scroll positions and whatever was typed. Children are matched by `data-key`, or else by their tag and order.
 */
export function patch(live, fresh) {
  if (live.nodeType === Node.TEXT_NODE) {
    if (live.data !== fresh.data) live.data = fresh.data;
    return;
  }
  patchAttributes(live, fresh);
  const old = byKey(live);
  const wanted = byKey(fresh);
  for (const [key, node] of old) if (!wanted.has(key)) node.remove();
  let next = live.firstChild;
  for (const [key, node] of wanted) {
    const kept = old.get(key);
    if (kept) patch(kept, node);
    if (kept === next) next = next.nextSibling;
    else live.insertBefore(kept ?? node, next);
  }
  for (const [name, value] of Object.entries(fresh[HELD] ?? {})) if (live[name] !== value) live[name] = value;
}

function patchAttributes(live, fresh) {
  // Whether a disclosure is open is up to the reader.
  for (const name of live.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) live.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // Which item of a list is its tab stop is up to keys.js.
    if (!(name === "tabindex" && live.hasAttribute(name)) && live.getAttribute(name) !== value)
      setAttribute(live, name, value);
  }
  for (const name of HANDLERS) if (live[name] !== fresh[name]) live[name] = fresh[name];
}

function byKey(parent) {
  const counts = new Map();
  const found = new Map();
  for (const node of parent.childNodes) {
    const key = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    found.set(`${counts.get(key)} ${key}`, node);
  }
  return found;
}

function setAttribute(element, name, value) {
  // The content security policy refuses the style attribute, but not the object behind it.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const present = (value) => value !== null && value !== undefined && value !== false;
