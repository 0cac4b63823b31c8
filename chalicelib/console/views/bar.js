// The bar above every page: the project, the user and the theme.

import { h } from "../dom.js";
import { inProject, projects, revoke } from "../keystone.js";
import { HOME } from "../route.js";
import { session, setSession } from "../session.js";
import { switchTheme } from "../theme.js";
import { icon, logo, problem } from "./parts.js";

export class Bar {
  projects = [];
  notice = "";

  constructor(redraw) {
    this.redraw = redraw;
    // Without the front, or with a login that is tied to one project, there is simply no choice.
    if (session.user)
      projects(session).then(
        (found) => this.#offer(found),
        () => {},
      );
  }

  draw() {
    return [
      h(
        "header",
        { class: "bar" },
        h("a", { class: "brand", href: HOME }, logo(), "Latent"),
        this.#project(),
        h("span", { class: "user" }, session.user),
        h(
          "button",
          { class: "plain", "aria-label": "Switch between light and dark", onclick: switchTheme },
          icon("theme"),
        ),
        h("button", { class: "plain", onclick: logOut }, "Log out"),
      ),
      this.notice ? problem(this.notice) : null,
    ];
  }

  #offer(found) {
    this.projects = found;
    this.redraw();
  }

  #project() {
    if (this.projects.length < 2) return h("span", { class: "project", title: "Project" }, session.project.name);
    return h(
      "select",
      { class: "project", "aria-label": "Project", onchange: (event) => this.#switchTo(event.target) },
      this.projects.map(({ id, name }) => h("option", { value: id, selected: id === session.project.id }, name)),
    );
  }

  async #switchTo(select) {
    const before = session;
    try {
      const next = await inProject(before, select.value);
      if (session !== before) return;
      history.pushState(null, "", HOME);
      setSession(next);
    } catch (error) {
      select.value = before.project.id;
      this.notice = `Keystone gave no token for that project. ${error.message}`;
      this.redraw();
    }
  }
}

function logOut() {
  revoke(session);
  history.pushState(null, "", HOME);
  setSession(null);
}
