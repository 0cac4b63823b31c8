// Small pieces that several views use.

import { h } from "../dom.js";
import { words } from "../format.js";
import { toneOf } from "../model/status.js";
import { currentRoute } from "../route.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
// Each tone has a shape, so that none is told by colour alone.
const SHAPES = {
  done: `${RING}M5.25 8.25l1.9 1.9l3.6-4`,
  busy: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  failed: `${RING}M5.75 5.75l4.5 4.5m0-4.5l-4.5 4.5`,
  undone: "M5.5 2.5l-3 3l3 3M2.5 5.5h7a4 4 0 0 1 0 8h-4",
  waiting: RING,
  idle: `${RING}M5.25 8h5.5`,
  stopped: `${RING}M6.25 6.25h3.5v3.5h-3.5z`,
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  drift: "M8 2l6.5 11.5h-13zM8 6.5v3m0 2v.01",
  theme: `${RING}M8 1.75v12.5M10 2.5v11M12 3.5v9`,
  close: "M4 4l8 8m0-8l-8 8",
  open: "M6 3.5l4.5 4.5l-4.5 4.5",
};

export const icon = (name) =>
  h("svg", { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: SHAPES[name] }));

// Not an img, which each redraw would make anew and so might fetch again.
export const logo = () => h("span", { class: "logo" });

export const badge = (status, attributes) =>
  h("span", { class: `badge ${toneOf(status)}`, title: status, ...attributes }, icon(toneOf(status)), words(status));

export const toned = (tone, text, shape = tone) => h("span", { class: `badge ${tone}` }, icon(shape), text);

/** Something that the reader should know before going on, with what can be done about it. */
export const notice = (key, text, ...controls) =>
  h("div", { class: "notice", "data-key": key }, icon("drift"), h("p", { class: "reason" }, text), controls);

/** A button for work that takes requests. It keeps the focus while it cannot be pressed. */
export const worker = (view, label, work, attributes) =>
  h(
    "button",
    { type: "button", "aria-disabled": String(view.working), onclick: () => view.run(work), ...attributes },
    label,
  );

export const crumbs = (...steps) =>
  h(
    "nav",
    { class: "crumbs", "aria-label": "Breadcrumb" },
    steps.map(([name, href], level) =>
      level === steps.length - 1
        ? h("span", { "aria-current": "page" }, name)
        : h("a", { href, "aria-keyshortcuts": level === steps.length - 2 && "u" }, name),
    ),
  );

export const empty = (title, ...text) => h("div", { class: "empty" }, h("strong", null, title), h("p", null, text));

export const loading = () => h("div", { class: "empty", "aria-busy": "true" }, h("p", null, "Loading…"));

export const problem = (text) => h("p", { class: "problem reason", role: "alert", "data-key": "problem" }, text);

/** For a poll that failed. What was loaded before stays on the page. */
export const pollProblem = (error, loaded) =>
  error && problem(`${error.message}${loaded ? " This may be out of date; trying again." : ""}`);

/** What `Tree.extra` holds, once it has come. */
export const whenLoaded = ({ value, error }, draw) =>
  value ? draw(value) : error ? problem(error.message) : loading();

export const filterBox = (view, label) =>
  h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    held: { value: currentRoute().q ?? "" },
    oninput: (event) => view.refine({ q: event.target.value }),
  });

export const moreButton = (label, onclick) =>
  h("div", { class: "more", "data-key": "more" }, h("button", { type: "button", onclick }, label));

export const table = (name, headings, rows, attributes) =>
  h(
    "table",
    { class: name, ...attributes },
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h("tbody", null, rows),
  );

/** Pairs of a term and what it is. Those with nothing to say are left out. */
export const facts = (name, pairs) =>
  h(
    "dl",
    { class: `facts ${name}` },
    pairs.map(([term, said]) =>
      said ? h("div", { "data-key": term }, h("dt", null, term), h("dd", null, said)) : null,
    ),
  );

export const hints = (...pairs) =>
  h(
    "footer",
    { class: "hints" },
    pairs.map(([key, does]) => h("span", null, h("kbd", null, key), does)),
  );
