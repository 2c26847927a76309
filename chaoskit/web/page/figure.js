// Draws on a canvas what a figure needs: a frame with ticks, the map, and its colour bar.
import { clamp, placeOf, rulerOf, shareOf } from "./axes.js";

/** @import { Layer } from "./layer.js" */
/** @import { Ruled } from "./axes.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

// In letters, from a frame's left or right side.
const TICK_LABEL = 0.5;
const AXIS_TITLE = 4.3;
const MARGIN = 4.9;
const ROOM_FOR_A_LABEL = 3.2;

/** @param {string} name One of the style sheet's. */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @param {Rgb} rgb */
export const css = (rgb) => `rgb(${rgb.join(" ")})`;

/** Clears a canvas, which is then drawn on in the page's own pixels.
 * @param {HTMLCanvasElement} canvas */
export function penFor(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const ratio = canvas.isConnected ? devicePixelRatio : 2;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) {
    [canvas.width, canvas.height] = [across, down];
  }
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `${em()}px ${getComputedStyle(document.body).fontFamily}`;
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}

/** The size of a figure's letters. */
export const em = () => 0.82 * Number.parseFloat(getComputedStyle(document.body).fontSize);

/** The largest box of that height over width that leaves room for the axes.
 * @param {HTMLCanvasElement} canvas @param {number} aspect @param {number} right In letters.
 * @returns {Box} */
export function plotIn({ clientWidth, clientHeight }, aspect, right) {
  const [across, down] = [clientWidth - (MARGIN + right) * em(), clientHeight - 4.2 * em()];
  const width = Math.max(16, Math.floor(Math.min(across, down / aspect)));
  const height = Math.round(width * aspect);
  return {
    x: Math.round(MARGIN * em() + (across - width) / 2),
    y: Math.round(0.7 * em()),
    width,
    height,
  };
}

/** Centred on a pixel, and smaller if it is longer than `room`.
 * @param {Pen} pen @param {string} words @param {Pair} pixel @param {boolean} isTurned */
function writeAt(pen, words, pixel, isTurned, room = Number.POSITIVE_INFINITY) {
  const scale = Math.min(1, room / pen.measureText(words).width);
  pen.save();
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.translate(...pixel);
  pen.rotate(isTurned ? -Math.PI / 2 : 0);
  pen.scale(scale, scale);
  pen.fillText(words, 0, 0);
  pen.restore();
}

/**
 * A label that would touch the one before is left out. Those too wide for their margin are turned.
 * @param {Pen} pen
 * @param {Box} box
 * @param {"bottom" | "left" | "right"} side
 * @param {Ruled} axis
 * @param {Pair} span
 */
export function drawAxis(pen, { x, y, width, height }, side, axis, span) {
  const size = em();
  const isLevel = side === "bottom";
  const length = isLevel ? width : height;
  const { ticks, title } = rulerOf(axis, span, clamp(length / (4.5 * size), 2, 7));
  const widths = ticks.map(([, words]) => pen.measureText(words).width);
  const isTurned = !isLevel && Math.max(...widths) > ROOM_FOR_A_LABEL * size;
  const [edge, way] = side === "left" ? [x, -1] : [x + width, 1];
  const foot = y + height;
  let taken = Number.NEGATIVE_INFINITY;
  pen.fillStyle = colour("dim");
  ticks.forEach(([place, words], n) => {
    const along = shareOf(axis, span, place) * length;
    if (isLevel) pen.fillRect(x + along - 0.5, foot, 1, 0.3 * size);
    else pen.fillRect(edge, foot - along - 0.5, way * 0.3 * size, 1);
    const extent = isLevel || isTurned ? widths[n] : size;
    const middle = Math.min(along, length + 0.7 * size - extent / 2); // or the canvas might cut it
    if (middle - extent / 2 < taken + 0.3 * size) return;
    taken = middle + extent / 2;
    const away = TICK_LABEL * size + (isTurned ? size : widths[n]) / 2;
    if (isLevel) writeAt(pen, words, [x + middle, foot + 1.1 * size], false);
    else writeAt(pen, words, [edge + way * away, foot - middle], isTurned);
  });
  pen.fillStyle = colour("ink");
  if (isLevel) writeAt(pen, title, [x + width / 2, foot + 2.7 * size], false, width + 2 * size);
  else writeAt(pen, title, [edge + way * AXIS_TITLE * size, y + height / 2], true, height + size);
}

/**
 * @param {Pen} pen
 * @param {Box} box
 * @param {Facts} facts
 * @param {Bounds} window
 * @param {View} view
 * @param {{ layers: Layer[], isStale: boolean }} survey
 */
export function drawMap(pen, box, facts, window, view, { layers, isStale }) {
  const { axes } = facts;
  const { x, y, width, height } = box;
  pen.save();
  pen.transform(width, 0, 0, -height, x, y + height);
  pen.fillStyle = colour("faint");
  pen.fillRect(0, 0, 1, 1);
  pen.globalAlpha = isStale ? 0.3 : 1;
  for (const layer of layers.filter((each) => each.holds(view))) {
    // Only the part that is in view, since a deep zoom is past any canvas's own coordinates.
    const [across, up] = axes.map((axis, i) => {
      const [own, seen] = [layer.window[i], window[i]];
      const both = [Math.max(own[0], seen[0]), Math.min(own[1], seen[1])];
      const [first, last] = both.map((edge) => shareOf(axis, own, edge) * layer.shape[i]);
      const [low, high] = both.map((edge) => shareOf(axis, seen, edge));
      return { first, cells: last - first, low, size: high - low };
    });
    const picture = layer.picture(view);
    if (across.size <= 0 || up.size <= 0) continue;
    pen.imageSmoothingEnabled = across.cells > across.size * pen.getTransform().a;
    const source = /** @type {const} */ ([across.first, up.first, across.cells, up.cells]);
    pen.drawImage(picture, ...source, across.low, up.low, across.size, up.size);
  }
  pen.restore();
  if (view.hasMarks && !isStale) drawMarks(pen, box, facts, window);
  pen.strokeStyle = colour("faint");
  pen.lineWidth = 1;
  pen.strokeRect(x - 0.5, y - 0.5, width + 1, height + 1);
  drawAxis(pen, box, "bottom", axes[0], window[0]);
  drawAxis(pen, box, "left", axes[1], window[1]);
  if (!view.scale) return;
  const bar = { x: x + width + 0.7 * em(), y, width: 0.8 * em(), height };
  const band = height / view.scale.colours.length;
  view.scale.colours.forEach((rgb, i) => {
    pen.fillStyle = css(rgb);
    pen.fillRect(bar.x, y, bar.width, height - i * band);
  });
  drawAxis(
    pen,
    bar,
    "right",
    { ...view.scale, label: view.label, unit: view.unit },
    view.scale.span,
  );
}

/** The pixel of a place, if that is in view.
 * @param {Box} box @param {Axis[]} axes @param {Bounds} window @param {Pair} place
 * @returns {Pair | undefined} */
function pixelOnMap(box, axes, window, place) {
  const [across, up] = axes.map((axis, i) => shareOf(axis, window[i], placeOf(axis, place[i])));
  const isInView = across >= 0 && across <= 1 && up >= 0 && up <= 1;
  return isInView ? [box.x + across * box.width, box.y + (1 - up) * box.height] : undefined;
}

/** @param {Pen} pen @param {Box} box @param {Facts} facts @param {Bounds} window */
function drawMarks(pen, box, { axes, marks }, window) {
  pen.save();
  pen.strokeStyle = "black";
  pen.textAlign = "left";
  pen.textBaseline = "bottom";
  for (const { label, points, area, colour, hasRim } of marks) {
    const pixels = points.flatMap((place) => {
      const pixel = pixelOnMap(box, axes, window, place);
      return pixel ? [pixel] : [];
    });
    pen.fillStyle = colour;
    pen.lineWidth = 0.1 * em();
    for (const pixel of pixels) {
      pen.beginPath();
      pen.arc(...pixel, (Math.sqrt(area) * em()) / 16, 0, 2 * Math.PI);
      pen.fill();
      if (hasRim) pen.stroke();
    }
    if (!pixels.length) continue;
    const [x, y] = pixels[0];
    pen.fillStyle = "white";
    pen.lineWidth = 0.25 * em();
    pen.strokeText(label, x + 0.4 * em(), y - 0.2 * em());
    pen.fillText(label, x + 0.4 * em(), y - 0.2 * em());
  }
  pen.restore();
}

/** A ring round the start. @param {Pen} pen @param {Box} box @param {Facts} facts @param {State} state */
export function drawStart(pen, box, { axes }, { window, at }) {
  const pixel = pixelOnMap(box, axes, window, at);
  if (!pixel) return;
  pen.beginPath();
  pen.arc(...pixel, 0.55 * em(), 0, 2 * Math.PI);
  pen.strokeStyle = colour("paper");
  pen.lineWidth = 0.36 * em();
  pen.stroke();
  pen.strokeStyle = "white";
  pen.lineWidth = 0.16 * em();
  pen.stroke();
}

/**
 * The map as a picture of its own, with its titles and its legend.
 * @param {Box} box @param {string[]} titles @param {Category[]} legend
 * @param {(pen: Pen, box: Box) => void} draw
 */
export function pictureOf({ width, height }, titles, legend, draw) {
  const size = em();
  const box = { x: Math.round(5.4 * size), y: Math.round(4.6 * size), width, height };
  const columns = Math.max(1, Math.floor(width / (12 * size)));
  const foot = box.y + height + 4.8 * size;
  const whole = [width + 12 * size, foot + 1.6 * size * Math.ceil(legend.length / columns)];
  const canvas = document.createElement("canvas");
  const pen = penFor(canvas, ...whole);
  pen.fillStyle = colour("paper");
  pen.fillRect(0, 0, whole[0], whole[1]);
  draw(pen, box);
  pen.textAlign = "left";
  pen.textBaseline = "middle";
  titles.forEach((title, line) => {
    pen.fillStyle = colour(line ? "dim" : "ink");
    pen.fillText(title, box.x, (1.6 + 1.6 * line) * size, width + 5 * size);
  });
  legend.forEach((category, n) => {
    const x = box.x + ((n % columns) * width) / columns;
    const y = foot + 1.6 * size * Math.floor(n / columns);
    pen.fillStyle = css(category.colour);
    pen.fillRect(x, y - size / 2, size, size);
    pen.strokeRect(x, y - size / 2, size, size);
    pen.fillStyle = colour("dim");
    pen.fillText(category.label, x + 1.5 * size, y, width / columns - 2 * size);
  });
  return canvas;
}
