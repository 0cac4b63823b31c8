// Picks the page for the login and the route, keeps its data fresh, and draws it.

import { h, patch } from "./dom.js";
import { keepTabStops, listenToKeys } from "./keys.js";
import { StackList } from "./model/list.js";
import { Tree } from "./model/tree.js";
import { Poller } from "./poller.js";
import { currentRoute } from "./route.js";
import { changes, session } from "./session.js";
import { Bar } from "./views/bar.js";
import { Login } from "./views/login.js";
import { stackPage } from "./views/stack.js";
import { stacksPage } from "./views/stacks.js";

const ROWS = 200;
const app = document.getElementById("app");

let login, bar, poller, route;
let view; // What the reader has set on this page, and is not worth a link.

function start(notice) {
  poller?.stop();
  poller = route = null;
  [login, bar] = session ? [null, new Bar(draw)] : [new Login(draw, notice), null];
  navigate();
}

function navigate() {
  const before = route;
  route = currentRoute();
  const moved = !poller || pageOf(before) !== pageOf(route);
  if (moved) view = { filter: "", rows: ROWS, zoom: null, set, more: () => set({ rows: view.rows * 3 }) };
  if (session && (!poller || before?.id !== route?.id || before?.name !== route?.name)) {
    poller?.stop();
    poller = new Poller(route ? new Tree(route, draw) : new StackList(), draw);
  }
  draw();
  if (session) placeFocus(moved, before);
}

const pageOf = (at) => JSON.stringify(at && [at.id, at.tab, at.inside]);

function set(values) {
  Object.assign(view, values);
  draw();
}

function draw() {
  const context = { route, view, source: poller?.source, error: poller?.error, refresh: () => poller.now() };
  const page = login ? { title: "Log in", body: login.draw() } : (route ? stackPage : stacksPage)(context);
  document.title = `${page.title} · Latent`;
  const main = h("main", { tabindex: -1, "data-key": login ? "login" : route?.id }, page.body);
  patch(app, h("div", { id: "app" }, bar?.draw(), main));
  keepTabStops();
}

/** Following a link may remove it, and the keyboard must not be left nowhere. */
function placeFocus(moved, before) {
  const selected = app.querySelector("[data-item][aria-current]");
  if (selected && (moved || before?.resource !== route?.resource)) {
    selected.focus();
    selected.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (document.activeElement === document.body) {
    (app.querySelector('[data-item][tabindex="0"]') ?? app.querySelector("main")).focus({ preventScroll: true });
  }
}

changes.addEventListener("change", (event) => start(event.detail));
addEventListener("hashchange", navigate);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", () => document.hidden || poller?.now());
listenToKeys();
start();
