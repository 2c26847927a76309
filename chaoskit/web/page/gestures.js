// Reads a mouse, a pen or fingers on a canvas. Each place is in the canvas's own pixels.

const CLICK = 5; // pixels that are no drag
const NOTCH = 1.5; // the zoom for one of a wheel's

/** @param {HTMLElement} canvas @param {{ clientX: number, clientY: number }} event @returns {Pair} */
function pixelOf(canvas, { clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @param {Pair} from @param {Pair} to */
const isADrag = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]) > CLICK;

/** Words that grow above a pointer would move what it holds, so they wait until it lets go. */
export function steadyWhileHeld() {
  const parts = [...document.querySelectorAll("header"), ...document.querySelectorAll("section")];
  addEventListener("pointerdown", ({ target, button }) => {
    if (button || !(target instanceof Element && target.matches("canvas, [type=range]"))) return;
    for (const part of parts) part.style.height = `${part.getBoundingClientRect().height}px`;
  });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => {
      for (const part of parts) part.style.height = "";
    });
  }
}

/**
 * `move` is to bring what is at one pixel to another, so many times as large.
 * @param {HTMLElement} canvas
 * @param {{
 *   hover: (pixel?: Pair) => void,
 *   tap: (pixel: Pair) => void,
 *   move: (from: Pair, to: Pair, factor: number) => void,
 * }} on
 */
export function panAndZoom(canvas, on) {
  /** @type {Map<number, Pair>} */
  const down = new Map();
  let hasMoved = false;
  const middle = () => {
    const [first, second = first] = down.values();
    /** @type {Pair} */
    const pixel = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
    return { pixel, gap: Math.hypot(first[0] - second[0], first[1] - second[1]) || 1 };
  };
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    hasMoved = down.size > 0;
    down.set(event.pointerId, pixelOf(canvas, event));
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [pixel, last] = [pixelOf(canvas, event), down.get(event.pointerId)];
    on.hover(pixel);
    if (!last || !(hasMoved || isADrag(last, pixel))) return;
    hasMoved = true;
    const before = middle();
    down.set(event.pointerId, pixel);
    on.move(before.pixel, middle().pixel, middle().gap / before.gap);
  };
  canvas.onpointerup = (event) => {
    if (down.delete(event.pointerId) && !hasMoved) on.tap(pixelOf(canvas, event));
  };
  canvas.onpointercancel = (event) => down.delete(event.pointerId);
  canvas.onpointerleave = () => on.hover();
  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const notches = event.deltaY / (event.deltaMode ? 3 : event.ctrlKey ? 30 : 100);
    const pixel = pixelOf(canvas, event);
    on.move(pixel, pixel, NOTCH ** -Math.max(-3, Math.min(notches, 3)));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/**
 * A finger that grips nothing scrolls the page, as usual.
 * @param {HTMLElement} canvas
 * @param {{
 *   grip: (pixel: Pair) => number | undefined,
 *   hold: () => void,
 *   drag: (point: number, pixel: Pair) => void,
 *   drop: () => void,
 * }} on
 */
export function dragging(canvas, on) {
  /** @type {number | undefined} */
  let point;
  /** @type {Pair | undefined} Where it was pressed, until it has moved from there. */
  let pressed;
  canvas.onpointerdown = (event) => {
    point = event.button ? undefined : on.grip(pixelOf(canvas, event));
    if (point === undefined) return;
    canvas.setPointerCapture(event.pointerId);
    pressed = pixelOf(canvas, event);
    on.hold();
  };
  canvas.onpointermove = (event) => {
    const pixel = pixelOf(canvas, event);
    if (pressed && isADrag(pressed, pixel)) pressed = undefined;
    if (point !== undefined && !pressed) on.drag(point, pixel);
    canvas.style.cursor = (point ?? on.grip(pixel)) === undefined ? "" : "grab";
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (point !== undefined) on.drop();
    point = undefined;
  };
  const onTouch = (/** @type {TouchEvent} */ event) =>
    point === undefined || event.preventDefault();
  canvas.addEventListener("touchstart", onTouch, { passive: false });
}

/**
 * A finger moves a slider's thumb as soon as it lands, though it may be there to scroll the page.
 * So that counts only once the finger goes sideways, or lifts from where it landed.
 * @param {HTMLInputElement} slider
 * @param {{ slide: () => void, undo: () => void }} on
 */
export function sliding(slider, on) {
  /** @type {Pair | undefined} Where a finger landed, while it is not known to be sliding. */
  let landed;
  let isScrolling = false;
  let hasInput = false;
  const accept = () => {
    landed = undefined;
    if (hasInput) on.slide();
  };
  slider.onpointerdown = ({ pointerType, clientX, clientY }) => {
    landed = pointerType === "touch" ? [clientX, clientY] : undefined;
    isScrolling = false;
    hasInput = false;
  };
  slider.oninput = () => {
    hasInput = true;
    if (isScrolling) on.undo();
    else if (!landed) on.slide();
  };
  slider.onpointermove = ({ clientX, clientY }) => {
    if (!landed || !isADrag(landed, [clientX, clientY])) return;
    if (Math.abs(clientX - landed[0]) > Math.abs(clientY - landed[1])) accept();
  };
  slider.onpointerup = () => landed && accept();
  slider.onpointercancel = () => {
    isScrolling = landed !== undefined;
    landed = undefined;
    on.undo();
  };
  slider.addEventListener("touchend", () => {
    isScrolling = false;
  });
}
