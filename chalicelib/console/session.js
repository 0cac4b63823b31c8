// Who is logged in. The token lasts as long as the browser's tab, and no password is kept.

import { HttpError, send } from "./http.js";

const KEY = "latent.session.1";

/** {token, project: {id, name}, user, made}, or null. `made` has the tokens that the console itself asked for. */
export let session = JSON.parse(sessionStorage.getItem(KEY));

/** Tells of each change, with the reason for it as `detail`. */
export const changes = new EventTarget();

export function setSession(next, reason = "") {
  session = next;
  if (next) sessionStorage.setItem(KEY, JSON.stringify(next));
  else sessionStorage.removeItem(KEY);
  changes.dispatchEvent(new CustomEvent("change", { detail: reason }));
}

/** A GET below /v1/{project}. The console sends nothing else there. */
export async function read(segments, query, reviver) {
  const used = session;
  if (!used) throw new HttpError("You have logged out.");
  try {
    const options = { query, reviver, headers: { "X-Auth-Token": used.token } };
    return (await send("GET", ["v1", used.project.id, ...segments], options)).content;
  } catch (error) {
    if (error.status === 401 && session === used) setSession(null, "Your login has expired. Log in again to carry on.");
    throw error;
  }
}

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
