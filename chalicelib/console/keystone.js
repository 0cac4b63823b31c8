// Getting a token and giving it up, through the service's Keystone front.

import { send } from "./http.js";

const IDENTITY = ["identity", "v3"];
const TOKENS = [...IDENTITY, "auth", "tokens"];

export async function hasFront() {
  try {
    await send("GET", IDENTITY);
    return true;
  } catch (error) {
    return error.status !== 404;
  }
}

export async function withPassword({ user, password, domain, project }) {
  const identity = { methods: ["password"], password: { user: { name: user, password, domain: { name: domain } } } };
  const login = await issue(identity).catch((error) => {
    if (error.status !== 401) throw error;
    throw new Error(
      error.headers.has("Openstack-Auth-Receipt")
        ? "This account needs a second factor. Use a token instead."
        : "Keystone does not accept this user name, password and domain.",
    );
  });
  if (login.project && [login.project.name, login.project.id, ""].includes(project)) return login;
  try {
    return await inProject(login, await choose(login, project));
  } catch (error) {
    await revoke(login);
    throw error;
  }
}

/** Without the front there is no asking Keystone about the token, so `project` must be the id of its project. */
export async function withToken({ token, project }, front) {
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token: it has spaces or unusual characters.");
  const headers = { "X-Auth-Token": token };
  try {
    if (!front) {
      await send("GET", ["v1", project, "build_info"], { headers });
      return { token, project: { id: project, name: project }, user: "", made: [] };
    }
    const options = { query: { nocatalog: "" }, headers: { ...headers, "X-Subject-Token": token } };
    const login = describe(token, (await send("GET", TOKENS, options)).content.token, []);
    return login.project ? login : await inProject(login, await choose(login, ""));
  } catch (error) {
    if ([401, 404].includes(error.status)) throw new Error("Keystone does not accept this token. It may have expired.");
    throw error.status === 403 && !front ? new Error("The token is not for this project.") : error;
  }
}

export async function projects(login) {
  const { content } = await send("GET", [...IDENTITY, "auth", "projects"], {
    headers: { "X-Auth-Token": login.token },
  });
  return content.projects.filter((each) => each.enabled !== false).sort((a, b) => a.name.localeCompare(b.name));
}

export async function inProject(login, id) {
  const scoped = await issue({ methods: ["token"], token: { id: login.token } }, { project: { id } });
  return { ...scoped, made: [...scoped.made, ...login.made] };
}

/** A pasted token is left alone, as it may be in use elsewhere. */
export async function revoke(login) {
  for (const token of login.made) {
    // One that cannot be revoked has expired, or will.
    await send("DELETE", TOKENS, { headers: { "X-Auth-Token": token, "X-Subject-Token": token } }).catch(() => {});
  }
}

async function choose(login, label) {
  const all = await projects(login);
  const found = label ? all.filter((each) => [each.name, each.id].includes(label)) : all.slice(0, 1);
  if (found.length > 1) throw new Error(`Several of your projects are named ${label}. Give the id of one.`);
  if (!found.length) throw new Error(label ? `You have no role in a project ${label}.` : "You have no project.");
  return found[0].id;
}

async function issue(identity, scope) {
  const { content, headers } = await send("POST", TOKENS, {
    query: { nocatalog: "" },
    body: { auth: { identity, scope } },
  });
  const token = headers.get("X-Subject-Token");
  return describe(token, content.token, [token]);
}

function describe(token, { project, user }, made) {
  return { token, project: project && { id: project.id, name: project.name }, user: user.name, made };
}
