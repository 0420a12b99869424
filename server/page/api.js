// The server's API. A token travels only in a header, so no other site can make the browser send it.

/** Whose requests these are. Once ended is aborted, no answer arrives any more. */
export const session = { token: null, ended: new AbortController(), expired: () => {} };

/** A request that the server answered with an error, or with the status 0 did not answer. */
export class Refusal extends Error {
  constructor(status, body) {
    super(body.error ?? `the server answered ${status}`);
    Object.assign(this, { status, body });
  }
}

export async function request(path, { method, body, headers = {}, signal } = {}) {
  if (body && !(body instanceof FormData)) [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  if (session.token) headers.Authorization = `Bearer ${session.token}`;
  signal = AbortSignal.any([session.ended.signal, signal ?? []].flat());
  const response = await fetch(`v1/${path}`, { method, body, headers, signal }).catch(() => {
    signal.throwIfAborted();
    throw new Refusal(0, { error: "the server cannot be reached" });
  });
  if (response.status === 401) session.expired();
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

export const get = async (path, signal) => (await request(path, { signal })).json();

export const send = async (method, path, body, headers) => (await request(path, { method, body, headers })).json();

/** Returns a body as a form with files, if there are any. */
export function withFiles(body, files) {
  if (!files.length) return body;
  const form = new FormData();
  for (const [name, value] of Object.entries(body)) form.append(name, value);
  for (const file of files) form.append("file", file);
  return form;
}

export const blob = async (path) => (await request(path)).blob();

export async function download(path, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await blob(path)), download: name });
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
