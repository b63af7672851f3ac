// Talking to the service. The token travels in a header, and never in an address.

import { dialog, h, pause } from "./dom.js";

const TOKEN = "samehand-token";
let token = sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
let signingIn;

/** What is known of the archive, as of the last view that was opened. */
export const archive = { mayWrite: false };

export const headers = (given = token) => (given ? { Authorization: `Bearer ${given}` } : {});

/** Lists are repeated, and empty values left out. */
export function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().filter((value) => value || value === 0).map((value) => [name, value]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export async function request(url, options = {}) {
  for (let tries = 1; ; tries++) {
    const answer = await reach(url, { ...options, headers: { ...options.headers, ...headers() } });
    if (answer.ok) return answer;
    if (answer.status === 401) await signIn();
    else if (answer.status === 503 && !options.method && tries < 3) await pause(1000);
    else {
      const { detail } = await answer.json().catch(() => ({}));
      const message = typeof detail === "string" ? detail : `The service answered ${answer.status}.`;
      throw Object.assign(new Error(message), { status: answer.status });
    }
  }
}

export async function get(path, parameters, signal) {
  return (await request(address(path, parameters), { signal })).json();
}

export async function send(path, file) {
  const body = new FormData();
  body.append("image", file);
  return (await request(path, { method: "POST", body })).json();
}

/** Each change is `{id, before, after}`. It gives those that were made. */
export async function changeWriters(changes) {
  const options = { method: "PUT", body: JSON.stringify({ changes }), headers: { "Content-Type": "application/json" } };
  return (await request("view/writers", options)).json();
}

export async function download(path, parameters, name) {
  const href = URL.createObjectURL(await (await request(address(path, parameters))).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function refreshArchive(signal) {
  return Object.assign(archive, await get("view/archive", {}, signal));
}

export function signIn() {
  signingIn ??= (async () => {
    if (!(await admits(token))) await new Promise(askForToken);
    document.getElementById("lock").hidden = !token;
  })().finally(() => (signingIn = null));
  return signingIn;
}

export function signOut() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  location.reload();
}

async function admits(given) {
  if (/[^!-~]/.test(given ?? "")) return false;
  const answer = await reach("view/access", { headers: headers(given) });
  const { read, write, detail } = await answer.json();
  if (!answer.ok) throw new Error(detail);
  archive.mayWrite = write;
  return read;
}

function askForToken(done) {
  const field = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const keep = h("input", { type: "checkbox" });
  dialog("This archive needs a token", [
    h("p.quiet", "Ask whoever runs the service for one."),
    h("label.field", "Token", field),
    h("label.check", keep, "Remember it on this device"),
    h(".buttons", h("button.primary", "Open the archive")),
  ], async () => {
    const given = field.value.trim();
    if (!(await admits(given))) throw new Error("That is not its token. Copy all of it again.");
    (keep.checked ? localStorage : sessionStorage).setItem(TOKEN, (token = given));
    done();
  }, { closable: false });
}

function reach(url, options) {
  return fetch(url, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The service does not answer. Check that `samehand serve` is still running.");
  });
}
