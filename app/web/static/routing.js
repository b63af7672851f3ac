// All that a view shows is in its address, so links can be shared and Back works.

import { address } from "./api.js";

export const link = (view, parameters) => address(`#/${view}`, parameters);

export function current() {
  const [, view = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { view: view || "search", parameters: new URLSearchParams(query) };
}

export function go(view, parameters) {
  location.hash = link(view, parameters);
}

/** Notes what was typed in the address, without a new step in the history. */
export function remember(name, value) {
  const { view, parameters } = current();
  value ? parameters.set(name, value) : parameters.delete(name);
  history.replaceState(null, "", `#/${view}${parameters.size ? `?${parameters}` : ""}`);
}

/** Kept with this step of the history. */
export const note = (facts) => history.replaceState({ ...history.state, ...facts }, "");

/** Shows the view again, after a change to the archive. */
export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));
