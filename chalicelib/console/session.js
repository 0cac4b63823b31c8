// Who is logged in. The token lasts as long as the browser's tab, and no password is kept.

import { HttpError, send } from "./http.js";

const KEY = "latent.session.1";

let login = JSON.parse(sessionStorage.getItem(KEY));
let scope = null;

/** {token, project: {id, name}, user, made}, or null. `made` has the tokens that the console itself asked for. */
export const session = () => login;

/** Requests go to this project. Only an admin's token reaches one that is not its own. */
export function setScope(project) {
  scope = project;
}

/** Tells of each change, with the reason for it as `detail`. */
export const changes = new EventTarget();

export function setSession(next, reason = "") {
  [login, scope] = [next, null];
  if (next) sessionStorage.setItem(KEY, JSON.stringify(next));
  else sessionStorage.removeItem(KEY);
  changes.dispatchEvent(new CustomEvent("change", { detail: reason }));
}

/** {content, headers} of a request below /v1/{project}. */
export async function ask(method, segments, { headers, project = scope, ...options } = {}) {
  const used = login;
  if (!used) throw new HttpError("You have logged out.");
  try {
    const path = ["v1", project ?? used.project.id, ...segments];
    return await send(method, path, { ...options, headers: { ...headers, "X-Auth-Token": used.token } });
  } catch (error) {
    if (error.status === 401 && login === used) setSession(null, "Your login has expired. Log in again to carry on.");
    throw error;
  }
}

export const read = async (segments, query, reviver) => (await ask("GET", segments, { query, reviver })).content;

/** Each page of a listing. A `next` link may name another address of the service, so only its marker is used. */
export async function* pages(segments, key, query) {
  let marker;
  do {
    const page = await read(segments, { ...query, marker });
    yield page[key];
    const next = page.links?.find((link) => link.rel === "next");
    marker = next && new URL(next.href).searchParams.get("marker");
  } while (marker);
}
