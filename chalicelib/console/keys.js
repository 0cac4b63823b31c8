// The keyboard. A `data-roving` list is one tab stop, and the arrows move among its `data-item`s.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const itemsOf = (list) => [...list.querySelectorAll("[data-item]")];

export function listenToKeys() {
  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches("[data-item]")) return;
    for (const other of target.closest("[data-roving]").querySelectorAll('[data-item][tabindex="0"]'))
      other.tabIndex = -1;
    target.tabIndex = 0;
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const handle = event.target.matches("input, select, textarea") ? inField : onPage;
    if (handle(event.key, event.target)) event.preventDefault();
  });
}

/** After a redraw, each list needs a tab stop again. */
export function keepTabStops() {
  for (const list of document.querySelectorAll("[data-roving]")) {
    if (!list.querySelector('[data-item][tabindex="0"]'))
      list.querySelector("[data-item]")?.setAttribute("tabindex", 0);
  }
}

function inField(key, field) {
  if (field.type !== "search" || !["Enter", "ArrowDown", "Escape"].includes(key)) return false;
  if (key !== "Escape") {
    (document.querySelector("[data-best]") ?? document.querySelector("[data-item]:not(.faded)"))?.focus();
  } else if (field.value) {
    field.value = "";
    field.dispatchEvent(new Event("input"));
  } else {
    field.blur();
  }
  return true;
}

function onPage(key, focused) {
  const item = focused.closest("[data-item]");
  if (item && (Object.hasOwn(ARROWS, key) || key === "Home" || key === "End")) {
    const items = itemsOf(item.closest("[data-roving]"));
    (key === "Home" ? items[0] : key === "End" ? items.at(-1) : nearest(item, items, ARROWS[key]))?.focus();
    return true;
  }
  // From nowhere in particular, an arrow enters the page's list.
  const stop =
    focused.matches("body, main") && Object.hasOwn(ARROWS, key) && document.querySelector('[data-item][tabindex="0"]');
  if (stop) {
    stop.focus();
    return true;
  }
  if (key === "o" && item?.dataset.open) {
    location.hash = item.dataset.open;
    return true;
  }
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  if (control?.matches("input")) control.focus();
  else control?.click();
  return Boolean(control);
}

/** The closest item in a direction, preferring one that is in line. */
function nearest(item, items, [dx, dy]) {
  const from = item.getBoundingClientRect();
  let [best, least] = [null, Infinity];
  for (const other of items) {
    const to = other.getBoundingClientRect();
    const [x, y] = [to.x - from.x, to.y - from.y];
    const ahead = x * dx + y * dy;
    const cost = ahead + 3 * Math.abs(x * dy + y * dx);
    if (ahead > 1 && cost < least) [best, least] = [other, cost];
  }
  return best;
}
