// Calls to the server, for the current collection.

/** Its message is meant for the user. `status` is 0 if the server was not reached. `fix` is the server's. */
export class Refusal extends Error {
  constructor(message, status, fix) {
    super(message);
    Object.assign(this, { status, fix });
  }
}

export let collection;

export function useCollection(id) {
  collection = id;
}

export function url(path, query = {}) {
  const given = Object.entries({ ...query, collection }).filter(([, value]) => value != null);
  return `${path}?${new URLSearchParams(given)}`;
}

export async function send(method, address, body, options) {
  const isJson = body && !(body instanceof FormData);
  const headers = isJson ? { "content-type": "application/json" } : {};
  let response, text;
  try {
    response = await fetch(address, {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
      ...options,
    });
    text = await response.text();
  } catch {
    throw new Refusal("cbir does not answer. Start it again with “cbir ui”.", 0);
  }
  const answer =
    text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : null;
  if (response.ok) return answer;
  throw new Refusal(
    answer?.detail ?? "That failed. The terminal that runs cbir says why.",
    response.status,
    answer?.fix,
  );
}

export const get = (path, query) => send("GET", url(path, query));
export const post = (path, body, query) => send("POST", url(path, query), body);
export const patch = (path, body) => send("PATCH", url(path), body);
export const remove = (path) => send("DELETE", url(path));

export function upload(path, field, files, fields = {}) {
  const form = new FormData();
  for (const file of files) form.append(field, file);
  for (const each of Object.entries(fields)) form.append(...each);
  return post(path, form);
}

export function download(path, query) {
  Object.assign(document.createElement("a"), { href: url(path, query), download: "" }).click();
}
