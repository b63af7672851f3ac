// Pictures are fetched, since an <img> cannot send the token, and only as they near the screen.

import { address, request } from "./api.js";
import { h, sentence } from "./dom.js";

const KEPT = 200;
const KEPT_MS = 300_000;
const PATIENCE_MS = 700;
// A view's first pictures do not wait for its layout.
const AT_ONCE = 5;

const kept = new Map();
const made = new WeakMap();
const waiting = new WeakMap();
const nearing = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(target);
    waiting.get(target)();
  }
}, { rootMargin: "100px" });

export const pageAddress = (id, part, parameters) =>
  address(`view/pages/${encodeURIComponent(id)}${part && `/${part}`}`, parameters);

/** A few lines of a page, at the script size of all strips. */
export function strip(id, signal, region) {
  const url = (ink) => pageAddress(id, "strip", { region, ink });
  return picture("span.strip", "A few lines of the page", signal, url(false), url(true));
}

export function wholePage(id, signal) {
  return picture("span.whole", "The whole page", signal, pageAddress(id, "whole", { size: 1200 }));
}

/** While a large scan is being decoded, the `interim` picture stands in. */
function picture(name, alt, signal, url, interim) {
  const image = h("img", { alt, draggable: "false" });
  const frame = h(name, { "aria-busy": true }, image);
  const show = ({ source, shows }) => {
    image.src = source;
    frame.dataset.shows = shows;
  };
  const load = async () => {
    const standIn = () =>
      fetched(interim, signal).then((found) => frame.ariaBusy === "true" && show(found), () => {});
    const timer = interim && setTimeout(standIn, PATIENCE_MS);
    try {
      show(await fetched(url, signal));
    } catch (error) {
      if (!signal.aborted) frame.replaceChildren(h("span.quiet", sentence(error.message)));
    }
    clearTimeout(timer);
    frame.ariaBusy = "false";
  };
  made.set(signal, (made.get(signal) ?? 0) + 1);
  if (fresh(url) || made.get(signal) <= AT_ONCE) load();
  else {
    waiting.set(frame, load);
    nearing.observe(frame);
    signal.addEventListener("abort", () => nearing.unobserve(frame));
  }
  return frame;
}

const fresh = (url) => Date.now() - kept.get(url)?.time < KEPT_MS;

async function fetched(url, signal) {
  if (!fresh(url)) {
    const answer = await request(url, { signal });
    const source = URL.createObjectURL(await answer.blob());
    kept.delete(url);
    kept.set(url, { source, shows: answer.headers.get("Samehand-Shows"), time: Date.now() });
    for (const [old, { source }] of [...kept].slice(0, -KEPT)) {
      URL.revokeObjectURL(source);
      kept.delete(old);
    }
  }
  return kept.get(url);
}
