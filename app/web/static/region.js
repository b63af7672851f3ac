// Marking a part of a page, with a pointer or with the keyboard.

import { h } from "./dom.js";

const STEP = 0.02;
const LEAST_PIXELS = 8;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const within = (value, low, high) => Math.min(Math.max(value, low), high);

/** Regions are "left,top,width,height" in the scan's pixels. Boxes are those as shares of it. */
export function markable(picture, [width, height], region, choose, cancelled) {
  const scale = [width, height, width, height];
  const given = region && region.split(",").map((value, place) => value / scale[place]);
  let box, start;

  const draw = (next) => {
    box = next;
    frame.hidden = !box;
    const [left, top, width, height] = (box || []).map((share) => `${100 * share}%`);
    Object.assign(frame.style, { left, top, width, height });
  };
  const finish = () => {
    const chosen = box.map((share, place) => Math.round(share * scale[place])).join();
    chosen === region ? cancel() : choose(chosen);
  };
  const cancel = () => {
    start = null;
    const asked = element.matches(".marking");
    element.classList.remove("marking");
    draw(given);
    if (asked) cancelled();
  };
  const place = ({ clientX, clientY }) => {
    const page = element.getBoundingClientRect();
    return [(clientX - page.left) / page.width, (clientY - page.top) / page.height].map((v) => within(v, 0, 1));
  };
  const onkeydown = (event) => {
    if (event.key === "Enter") finish();
    else if (event.key === "Escape") cancel();
    else if (ARROWS[event.key]) {
      event.preventDefault();
      const [[x, y, w, h], [dx, dy]] = [box, ARROWS[event.key].map((way) => way * STEP)];
      draw(event.shiftKey
        ? [x, y, within(w + dx, STEP, 1 - x), within(h + dy, STEP, 1 - y)]
        : [within(x + dx, 0, 1 - w), within(y + dy, 0, 1 - h), w, h]);
    }
  };

  const frame = h(".region", {
    tabindex: 0, role: "application", "data-key": "region", onkeydown,
    "aria-label": "The region. Arrow keys move it, with Shift they resize it, and Enter searches.",
  });
  const element = h(".markable", {
    style: { aspectRatio: `${width} / ${height}`, maxWidth: `calc(var(--tallest) * ${width / height})` },
    onpointerdown(event) {
      // A finger scrolls the view, unless marking was asked for.
      if (event.button || (event.pointerType === "touch" && !element.matches(".marking"))) return;
      element.setPointerCapture(event.pointerId);
      start = place(event);
    },
    onpointermove(event) {
      if (!start) return;
      const [[x, y], [x0, y0]] = [place(event), start];
      draw([Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)]);
    },
    onpointerup() {
      if (!start) return;
      start = null;
      const large = box && Math.min(box[2] * element.clientWidth, box[3] * element.clientHeight) >= LEAST_PIXELS;
      large ? finish() : cancel();
    },
    onpointercancel: cancel,
  }, picture, frame);
  draw(given);

  const begin = () => {
    element.classList.add("marking");
    draw(box || [0.1, 0.3, 0.8, 0.4]);
    frame.focus();
  };
  return { element, begin, finish, cancel };
}
