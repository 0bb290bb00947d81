/** Zooming and panning a canvas with the mouse, by touch and with the keyboard. Its content is the unit square. */

const MAX_ZOOM = 64;
const ZOOM_STEP = 1.6;
const ZOOM_PER_WHEEL_PIXEL = 1.004;
const MAX_WHEEL_PIXELS = 100;
const PAN_STEP_PIXELS = 40;
const MAX_CLICK_TRAVEL_PIXELS = 6;
const CONTENT_FRACTION = 0.96;
const DIRECTION_BY_KEY = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_FACTOR_BY_KEY = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 };

const clamp = (value, min, max) => Math.min(max, Math.max(min, value));

export class Viewport {
  zoom = 1;
  centre = { x: 0.5, y: 0.5 };
  #pointers = new Map();
  #travelPixels = 0;

  /** `listeners` has `onChange()`, `onHover(point)` and `onClick(point)`. Points are in CSS pixels of the canvas. */
  constructor(canvas, listeners) {
    this.canvas = canvas;
    this.listeners = listeners;
    canvas.onpointerdown = (event) => this.#handlePointerDown(event);
    canvas.onpointermove = (event) => this.#handlePointerMove(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#handlePointerEnd(event);
    canvas.onpointerleave = () => listeners.onHover(null);
    canvas.ondblclick = (event) => this.zoomBy(ZOOM_STEP, this.#locate(event));
    canvas.onkeydown = (event) => this.#handleKey(event);
    canvas.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
  }

  get midpoint() {
    return { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 };
  }

  /** Get the `scale` and the offsets `left` and `top` that convert content coordinates to pixels. */
  getTransform() {
    const { x, y } = this.midpoint;
    const scale = 2 * Math.min(x, y) * CONTENT_FRACTION * this.zoom;
    return { scale, left: x - scale * this.centre.x, top: y - scale * this.centre.y };
  }

  /** Zoom so that the content under `anchor` stays there. A `factor` of 0 shows the entire content. */
  zoomBy(factor, anchor = this.midpoint) {
    const previousZoom = this.zoom;
    this.zoom = clamp(previousZoom * factor, 1, MAX_ZOOM);
    const growth = this.zoom / previousZoom - 1;
    if (this.zoom === 1) this.centre = { x: 0.5, y: 0.5 };
    this.#pan((this.midpoint.x - anchor.x) * growth, (this.midpoint.y - anchor.y) * growth);
  }

  /** Act as the key "+", "-" or "0" does. */
  zoomByKey(key) {
    this.zoomBy(ZOOM_FACTOR_BY_KEY[key]);
  }

  #pan(deltaX, deltaY) {
    const { scale } = this.getTransform();
    if (this.zoom > 1) {
      this.centre = { x: clamp(this.centre.x - deltaX / scale, 0, 1), y: clamp(this.centre.y - deltaY / scale, 0, 1) };
    }
    this.canvas.style.touchAction = this.zoom > 1 ? "none" : ""; // until it is zoomed, a swipe scrolls the page
    this.listeners.onChange();
  }

  #locate({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #handlePointerDown(event) {
    this.#travelPixels = this.#pointers.size === 0 ? 0 : Infinity;
    this.#pointers.set(event.pointerId, this.#locate(event));
    this.canvas.setPointerCapture(event.pointerId);
  }

  #handlePointerMove(event) {
    const point = this.#locate(event);
    const previous = this.#pointers.get(event.pointerId);
    if (!previous) return this.listeners.onHover(point);
    const other = [...this.#pointers.values()].find((candidate) => candidate !== previous);
    const getDistance = (first, second) => Math.hypot(first.x - second.x, first.y - second.y);
    this.#pointers.set(event.pointerId, point);
    this.#travelPixels += getDistance(point, previous);
    if (other) this.zoomBy(getDistance(point, other) / (getDistance(previous, other) || 1), other);
    else this.#pan(point.x - previous.x, point.y - previous.y);
  }

  #handlePointerEnd(event) {
    const isClick = event.type === "pointerup" && this.#travelPixels <= MAX_CLICK_TRAVEL_PIXELS;
    if (this.#pointers.delete(event.pointerId) && isClick) this.listeners.onClick(this.#locate(event));
  }

  /** The wheel scrolls the page, unless the canvas has the focus or Ctrl is held, as in a touchpad's pinch. */
  #handleWheel(event) {
    if (!event.ctrlKey && document.activeElement !== this.canvas) return;
    if (!event.ctrlKey && this.zoom === 1 && event.deltaY > 0) return;
    event.preventDefault();
    this.zoomBy(ZOOM_PER_WHEEL_PIXEL ** -clamp(event.deltaY, -MAX_WHEEL_PIXELS, MAX_WHEEL_PIXELS), this.#locate(event));
  }

  #handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = this.zoom > 1 && DIRECTION_BY_KEY[event.key];
    if (direction) this.#pan(PAN_STEP_PIXELS * direction[0], PAN_STEP_PIXELS * direction[1]);
    else if (event.key in ZOOM_FACTOR_BY_KEY) this.zoomByKey(event.key);
    else if (event.key === "Enter") this.listeners.onClick(this.midpoint, { isKeyboard: true });
    else return;
    event.preventDefault();
  }
}
