// The login page: a password, or a token from elsewhere.

import { h } from "../dom.js";
import { hasFront, withPassword, withToken } from "../keystone.js";
import { setSession } from "../session.js";
import { logo, problem } from "./parts.js";

export class Login {
  front = null; // Whether passwords can be used, once that is known.
  pasting = false;
  working = false;

  constructor(redraw, notice) {
    Object.assign(this, { redraw, notice });
    hasFront().then((front) => this.#show({ front, pasting: !front }));
  }

  draw() {
    if (this.front === null) return null;
    const toggle = () => this.#show({ pasting: !this.pasting, notice: "" });
    return h(
      "form",
      { class: "login card", "data-key": String(this.pasting), onsubmit: (event) => this.#submit(event) },
      h("h1", null, logo(), "Latent"),
      this.pasting ? tokenFields(this.front) : passwordFields(),
      this.notice ? problem(this.notice) : null,
      h("button", { class: "primary", "aria-disabled": String(this.working) }, this.working ? "Logging in…" : "Log in"),
      this.front &&
        h(
          "button",
          { type: "button", class: "plain", onclick: toggle },
          `Use a ${this.pasting ? "password" : "token"} instead`,
        ),
    );
  }

  #show(values) {
    Object.assign(this, values);
    this.redraw();
    document.querySelector(".login input")?.focus();
  }

  async #submit(event) {
    event.preventDefault();
    if (this.working) return;
    const entries = [...new FormData(event.target)];
    const given = Object.fromEntries(entries.map(([name, text]) => [name, name === "password" ? text : text.trim()]));
    Object.assign(this, { working: true, notice: "" });
    this.redraw();
    try {
      setSession(await (this.pasting ? withToken(given, this.front) : withPassword(given)));
    } catch (error) {
      Object.assign(this, { working: false, notice: error.message });
      this.redraw();
    }
  }
}

const field = (label, name, attributes) =>
  h(
    "label",
    null,
    label,
    h("input", { name, required: true, autocapitalize: "off", spellcheck: "false", ...attributes }),
  );

const passwordFields = () => [
  h("p", null, "Log in with your OpenStack account."),
  field("User name", "user", { autocomplete: "username" }),
  field("Password", "password", { type: "password", autocomplete: "current-password" }),
  h(
    "div",
    { class: "pair" },
    field("Project", "project", { required: false, placeholder: "Optional" }),
    field("Domain", "domain", { value: "Default" }),
  ),
];

const tokenFields = (front) => [
  h(
    "p",
    null,
    front
      ? "Paste a Keystone token. This prints one:"
      : "Password login is switched off here. Get a token and its project's id from your cloud:",
  ),
  h("pre", null, `openstack token issue -c id${front ? " -f value" : " -c project_id -f yaml"}`),
  field("Token", "token", { type: "password", autocomplete: "off" }),
  !front && field("Project id", "project"),
];
