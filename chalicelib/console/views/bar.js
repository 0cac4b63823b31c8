// The bar above every page: the project, the user and the theme.

import { h } from "../dom.js";
import { revoke } from "../keystone.js";
import { HOME, link, linkToPage } from "../route.js";
import { session, setSession } from "../session.js";
import { switchTheme } from "../theme.js";
import { icon, logo } from "./parts.js";

export const bar = (access, route) =>
  h(
    "header",
    { class: "bar" },
    h("a", { class: "brand", href: HOME }, logo(), "Latent"),
    projectPicker(access.projects, route),
    h("span", { class: "user" }, session().user),
    h("button", { class: "plain", "aria-label": "Switch between light and dark", onclick: switchTheme }, icon("theme")),
    h("button", { class: "plain", onclick: logOut }, "Log out"),
  );

function projectPicker(projects, route) {
  const own = session().project;
  if (projects.length < 2) return h("span", { class: "project", title: "Project" }, own.name);
  // A stack's link that names no project has not been found in this one, and may be in the next.
  const stays = route.page === "stacks" || !route.project;
  const onchange = ({ target: { value: project } }) =>
    (location.hash = stays ? link(route, { project }) : linkToPage({ project }, "stacks"));
  return h(
    "select",
    { class: "project", "aria-label": "Project", held: { value: own.id }, onchange },
    projects.map(({ id, name }) => h("option", { value: id }, name)),
  );
}

function logOut() {
  revoke(session());
  history.pushState(null, "", HOME);
  setSession(null);
}
