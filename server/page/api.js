// The server's API. The token travels only in a header, so no other site can make the browser send it.

const stored = "reckon-token";

export const token = {
  get: () => localStorage.getItem(stored),
  set: (value) => localStorage.setItem(stored, value),
  forget: () => localStorage.removeItem(stored),
};

/** A request that the server answered with an error. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, { headers, ...options } = {}) {
  const response = await fetch(`v1/${path}`, { ...options, headers: { ...headers, Authorization: `Bearer ${token.get()}` } });
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    throw new Refusal(response.status, body.error ?? `the server answered ${response.status}`);
  }
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body, headers = {}) {
  if (body && !(body instanceof FormData)) {
    [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  }
  return (await request(path, { method: "POST", body, headers })).json();
}

export const remove = (path) => request(path, { method: "DELETE" });

/** Returns a URL for the content at path, which the caller revokes. */
export const objectURL = async (path) => URL.createObjectURL(await (await request(path)).blob());

export async function download(path, name) {
  const link = Object.assign(document.createElement("a"), { href: await objectURL(path), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Yields the data of each server-sent event. An EventSource could not send the token. */
export async function* events(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
    }
  }
}
