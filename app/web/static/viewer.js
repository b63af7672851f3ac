// One page in deep zoom, with what is drawn over it. Places are in the ink's pixels.

import { headers } from "./api.js";
import { h, put, svg } from "./dom.js";
import { pageAddress } from "./pictures.js";

const TILE = 512;
let loading;

export function loadViewer() {
  return (loading ??= new Promise((onload, fail) => {
    const onerror = () => ((loading = null), fail(new Error("The viewer did not load.")));
    document.head.append(h("script", { src: "web/vendor/openseadragon.min.js", onload, onerror }));
  }));
}

const placed = ([x, y, width, height]) => ({ x, y, width, height });

export class Viewer {
  #glow = svg("g.glow");
  #shapes = svg("g.shapes");

  constructor(page, outline, label) {
    this.page = page;
    this.outline = outline;
    this.label = label;
    // OpenSeadragon counts in page widths.
    this.toPage = new DOMMatrix().scale(1 / page.scan_size[0]).multiply(new DOMMatrix(outline.to_scan));
    // The glow blends with the scan, and the rest covers it.
    this.layers = [svg("g", this.#glow), svg("g", svg("path.ink", { d: outline.path }), this.#shapes)];
    this.element = h(".viewer", { "aria-busy": true });
  }

  /** The element must be in the document by now. */
  async open(signal) {
    const [width, height] = this.page.tiled_size;
    const maxLevel = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / TILE)));
    const getTileUrl = (level, column, row) =>
      pageAddress(this.page.record.id, "tile", { level: maxLevel - level, column, row });
    const viewer = OpenSeadragon({
      element: this.element,
      tileSources: { width, height, tileSize: TILE, tileOverlap: 1, minLevel: 0, maxLevel, getTileUrl },
      loadTilesWithAjax: true,
      ajaxHeaders: headers(),
      drawer: "canvas",
      showNavigationControl: false,
      immediateRender: true,
      preserveImageSizeOnResize: true,
      maxZoomPixelRatio: 8,
      minZoomImageRatio: 0.5,
      minPixelRatio: 0.7,
      timeout: 150_000,
      animationTime: matchMedia("(prefers-reduced-motion)").matches ? 0 : 0.5,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
    });
    signal.addEventListener("abort", () => viewer.destroy());
    this.viewer = viewer;
    this.viewport = viewer.viewport;
    Object.assign(viewer.canvas, { role: "application", ariaLabel: `${this.label}. Arrow keys move it, and + and - zoom.` });
    viewer.canvas.append(...this.layers.map((layer) => svg("svg.layers", { "aria-hidden": true }, layer)));
    viewer.addHandler("update-viewport", () => this.#follow());
    viewer.addHandler("canvas-key", (event) => (event.preventDefaultAction = event.originalEvent.code === "KeyF"));
    await new Promise((opened) => viewer.addOnceHandler("open", opened));
    viewer.world.getItemAt(0).addHandler("fully-loaded-change", ({ fullyLoaded }) => (this.element.ariaBusy = !fullyLoaded));
  }

  showReasons(glow, shapes) {
    put(this.#glow, svg("image", { href: glow.picture, preserveAspectRatio: "none", ...placed(glow.window) }));
    put(this.#shapes, shapes.map(({ window }, place) => svg("g",
      svg("rect", { rx: 6, ...placed(window) }),
      svg("text", { x: window[0] + 2, y: window[1] - 4 }, String(place + 1)))));
  }

  visitShape(place, window, scale) {
    [...this.#shapes.children].forEach((shape, other) => shape.classList.toggle("visited", other === place));
    this.lookAt(window, scale);
  }

  /** Pixels of the screen to one of the ink, which is the same for the same script size. */
  get scale() {
    return this.viewport.getZoom() * this.element.clientWidth * Math.hypot(this.toPage.a, this.toPage.b);
  }

  setScale(scale, immediately) {
    this.viewport.zoomBy(scale / this.scale, null, immediately);
  }

  /** A window that is taller than the viewer is shown from its top. */
  lookAt([left, top, width, height], scale, immediately) {
    const shown = Math.min(height, 0.9 * this.element.clientHeight / scale);
    const { x, y } = this.toPage.transformPoint({ x: left + width / 2, y: top + shown / 2 });
    this.setScale(scale, immediately);
    this.viewport.panTo(new OpenSeadragon.Point(x, y), immediately);
  }

  #follow() {
    const [origin, across, down] = [[0, 0], [1, 0], [0, 1]]
      .map((point) => this.viewport.pixelFromPoint(new OpenSeadragon.Point(...point), true));
    const toScreen = new DOMMatrix([across.minus(origin), down.minus(origin), origin].flatMap(({ x, y }) => [x, y]));
    for (const layer of this.layers) layer.setAttribute("transform", toScreen.multiply(this.toPage));
  }
}
