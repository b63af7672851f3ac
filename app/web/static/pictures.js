// Pictures are fetched, since an <img> cannot send the token, and only as they near the screen.

import { address, request } from "./api.js";
import { h, pause, sentence } from "./dom.js";

const KEPT = 200;
const KEPT_MS = 300_000;
const PATIENCE_MS = 700;
// A view's first pictures do not wait for its layout.
const AT_ONCE = 5;

const kept = new Map();
const made = new WeakMap();
const waiting = new WeakMap();
const loading = new Set();

// What is on the screen comes first, and the next screenful after it.
const observers = [
  new IntersectionObserver((entries) => entering(entries).forEach(begin)),
  new IntersectionObserver(async (entries) => {
    await pause(0);
    await Promise.all(loading);
    entering(entries).forEach(begin);
  }, { rootMargin: "600px" }),
];

const entering = (entries) => entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target);

function begin(frame) {
  const load = waiting.get(frame);
  forget(frame);
  if (!load) return;
  const done = load().then(() => loading.delete(done));
  loading.add(done);
}

function forget(frame) {
  waiting.delete(frame);
  observers.forEach((observer) => observer.unobserve(frame));
}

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
  waiting.set(frame, load);
  observers.forEach((observer) => observer.observe(frame));
  signal.addEventListener("abort", () => forget(frame));
  if (fresh(url) || made.get(signal) <= AT_ONCE) begin(frame);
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
