// Requests to the JSON API. The token lives only as long as the tab.

const TOKEN = "deuce-token";
const READ_LIMIT_MS = 30_000;

export const currentToken = () => sessionStorage.getItem(TOKEN);

/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

export const forgetToken = () => sessionStorage.removeItem(TOKEN);

/** Raises `expired` when the server no longer knows the token. */
export const sessionEvents = new EventTarget();

/** @param {(string | number)[]} segments */
export function route(...segments) {
  // A browser resolves these, however they are encoded, so the request would reach another object.
  if (segments.includes(".") || segments.includes("..")) throw new Error('Use SQL for an object named "." or "..".');
  return ["api", ...segments].map(encodeURIComponent).join("/");
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(method, path, body) {
  const token = currentToken();
  const isRead = method === "GET";
  const response = await fetch(path, {
    method,
    cache: "no-store",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: isRead ? null : JSON.stringify(body ?? {}),
    signal: isRead ? AbortSignal.timeout(READ_LIMIT_MS) : null,
  }).catch(() => {
    throw new Error(`The server does not answer.${isRead ? "" : " It may have done this all the same."}`);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401 && token && token === currentToken()) {
    forgetToken();
    sessionEvents.dispatchEvent(new Event("expired"));
  }
  throw new Error(answer?.error?.message ?? `The server's answer (HTTP ${response.status}) cannot be read.`);
}
