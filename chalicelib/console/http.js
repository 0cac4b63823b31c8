// Requests to the service that served this page.

// Wherever a gateway has put the service, it is one level above the script.
const BASE = new URL("..", import.meta.url);
const PATIENCE = 35_000;

let skew = 0;

/** The service's time in seconds, which events are in. */
export const now = () => Date.now() / 1000 + skew;

export class HttpError extends Error {
  /** `kind` is the API's `error.type`. */
  constructor(message, status = 0, headers = new Headers(), kind = "") {
    super(message);
    Object.assign(this, { status, headers, kind });
  }
}

export async function send(method, segments, { query = {}, headers = {}, body, reviver } = {}) {
  const url = new URL(segments.map(encodeURIComponent).join("/"), BASE);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));
  let reply, text;
  try {
    reply = await fetch(url, {
      method,
      headers: { Accept: "application/json", ...(body && { "Content-Type": "application/json" }), ...headers },
      body: body && JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(PATIENCE),
    });
    text = await reply.text();
  } catch {
    throw new HttpError("Latent did not answer.");
  }
  // The header has whole seconds and takes time to arrive, so a small difference says nothing.
  const ahead = (Date.parse(reply.headers.get("Date")) - Date.now()) / 1000;
  skew = Math.abs(ahead) > 5 ? ahead : 0;
  const content = parse(text, reviver);
  if (!reply.ok || content === undefined) {
    const message = content?.error?.message ?? content?.message ?? `Latent answered with HTTP ${reply.status}.`;
    throw new HttpError(message, reply.status, reply.headers, content?.error?.type);
  }
  return { content, headers: reply.headers };
}

function parse(text, reviver) {
  try {
    return JSON.parse(text || "null", reviver);
  } catch {
    return undefined;
  }
}

/** A reviver. JavaScript would round a long whole number. */
export function exactNumbers(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}
