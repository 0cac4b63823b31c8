// What a login may do, and in which projects.

import { inProject, projects } from "./keystone.js";
import { ask, session, setSession } from "./session.js";

const RETRY = 5000;

export class Access {
  canWrite = false;
  isAdmin = false;
  projects = [];
  ready = false;
  #login = session();
  #switching = false;
  #refusals = new Map(); // Why Keystone gave no token, by project.

  constructor(changed) {
    this.changed = changed;
    this.#load();
  }

  /**
   * {reached, refusal}: neither while that is being found out. Where the user has a role in the project, this gets a
   * token for it, and the new session starts the page again.
   */
  enter(project) {
    if (project === this.#login.project.id) return { reached: true };
    if (!this.ready || this.#switching) return {};
    if (this.projects.some((each) => each.id === project) && !this.#refusals.has(project)) {
      this.#switchTo(project);
      return {};
    }
    const refusal =
      this.#refusals.get(project) ?? `This link is to the project ${project}, which your login cannot open.`;
    return this.isAdmin ? { reached: true } : { refusal };
  }

  async #load() {
    if (session() !== this.#login) return;
    try {
      const [{ content }, found] = await Promise.all([
        ask("GET", ["console", "caller"], { project: this.#login.project.id }),
        // Without the front, or with a login that is tied to one project, there is simply no choice.
        this.#login.user ? projects(this.#login).catch(() => []) : [],
      ]);
      Object.assign(this, { canWrite: content.can_write, isAdmin: content.is_admin, projects: found, ready: true });
    } catch {
      setTimeout(() => this.#load(), RETRY);
      return;
    }
    this.changed();
  }

  async #switchTo(project) {
    this.#switching = true;
    try {
      const next = await inProject(this.#login, project);
      if (session() === this.#login) setSession(next);
    } catch (error) {
      this.#refusals.set(project, `Keystone gave no token for that project. ${error.message}`);
      this.#switching = false;
      this.changed();
    }
  }
}
