// A grid of cells over some window, and its picture in the colours of `plot`.
import { centreOf, clamp, shareOf, valueAt } from "./axes.js";

/** @typedef {(name: string) => number} Cell Its value in each array. */

/** A later one paints over an earlier. None, if the cell is on the scale.
 * @param {View} view @param {Cell} cell */
export function categoryOf(view, cell) {
  const hasValue = view.scale && Number.isFinite(cell(view.variable));
  if (hasValue && view.showsEveryValue) return undefined;
  const own = view.categories.findLast(({ variable, codes }) => codes.includes(cell(variable)));
  return own ?? (hasValue ? undefined : view.categories.at(-1));
}

const SLIVER = 1e-9; // of a cell: no more than rounding

/** @param {Scale} scale @param {number} value */
const onScale = (scale, value) => shareOf(scale, scale.span, clamp(value, ...scale.span));

export class Layer {
  /**
   * @param {Facts} facts
   * @param {Bounds} window
   * @param {Pair} shape Its columns and rows.
   * @param {string[]} names
   */
  constructor(facts, window, shape, names) {
    this.facts = facts;
    this.window = window;
    this.shape = shape;
    this.size = shape[0] * shape[1];
    const [x, y] = window.map(([low, high], i) => shape[i] / (high - low));
    this.density = x * y;
    /** @type {Map<string, Float64Array>} */
    this.arrays = new Map(names.map((name) => [name, new Float64Array(this.size)]));
    this.pixels = new ImageData(...shape);
    this.canvas = new OffscreenCanvas(...shape);
    /** @type {Set<Category>} */
    this.present = new Set();
    /** @type {View | undefined} */
    this.view = undefined;
    this.isDrawn = false;
  }

  /** @param {number} index @returns {Cell} */
  cell(index) {
    return (name) => this.arrays.get(name)?.[index] ?? Number.NaN;
  }

  /** @param {number} index @returns {Pair} */
  centre(index) {
    const { window, shape, facts } = this;
    const column = index % shape[0];
    return [
      centreOf(facts.axes[0], window[0], column, shape[0]),
      centreOf(facts.axes[1], window[1], (index - column) / shape[0], shape[1]),
    ];
  }

  /** The cell at that place, if it is there and has been solved. @param {Pair} place */
  indexAt(place) {
    const [column, row] = this.facts.axes.map((axis, i) =>
      Math.floor(shareOf(axis, this.window[i], place[i]) * this.shape[i]),
    );
    const isInside = column >= 0 && column < this.shape[0] && row >= 0 && row < this.shape[1];
    const index = row * this.shape[0] + column;
    return isInside && this.cell(index)("status") ? index : undefined;
  }

  /** Its cells that can be seen in a window. @param {Bounds} window @returns {Grid} */
  partIn(window) {
    const [x, y] = this.facts.axes.map((axis, i) => {
      const own = this.window[i];
      const cells = this.shape[i];
      const [low, high] = window[i].map((edge) => shareOf(axis, own, edge) * cells);
      const first = clamp(Math.floor(low + SLIVER), 0, cells - 1);
      const end = clamp(Math.ceil(high - SLIVER), first + 1, cells);
      /** @type {Pair} */
      const span = [
        valueAt(axis, own, first / cells),
        end === cells ? own[1] : valueAt(axis, own, end / cells),
      ];
      return { span, count: end - first };
    });
    return { window: [x.span, y.span], shape: [x.count, y.count] };
  }

  /** @param {number} index @param {number[]} outputs In the order of its arrays. */
  keep(index, outputs) {
    let column = 0;
    for (const array of this.arrays.values()) array[index] = outputs[column++];
    if (this.view) this.paint(index, this.view);
  }

  /** @param {View} view */
  holds(view) {
    return view.arrays.every((name) => this.arrays.has(name));
  }

  /** Its first row is the lowest. @param {View} view */
  picture(view) {
    if (view !== this.view) {
      this.view = view;
      this.present.clear();
      for (let index = 0; index < this.size; index++) this.paint(index, view);
    }
    if (!this.isDrawn) this.canvas.getContext("2d")?.putImageData(this.pixels, 0, 0);
    this.isDrawn = true;
    return this.canvas;
  }

  /** @param {number} index @param {View} view */
  paint(index, view) {
    const cell = this.cell(index);
    if (!cell("status")) return;
    const { scale, shading } = view;
    const category = categoryOf(view, cell);
    let colour = category?.colour ?? [0, 0, 0];
    if (category) this.present.add(category);
    else if (scale) {
      const { colours } = scale;
      const entry = Math.floor(onScale(scale, cell(view.variable)) * colours.length);
      colour = colours[Math.min(entry, colours.length - 1)];
    }
    const isShaded = shading && cell("status") === this.facts.statuses.EVENT;
    const light = isShaded ? 1 - shading.depth * onScale(shading.scale, cell(shading.variable)) : 1;
    for (let i = 0; i < 3; i++) this.pixels.data[4 * index + i] = Math.floor(colour[i] * light);
    this.pixels.data[4 * index + 3] = 255;
    this.isDrawn = false;
  }

  /** `view`, with its scale spread over these cells, less a few outliers. @param {View} view */
  fitted(view) {
    const { scale, variable } = view;
    const isUsable = (/** @type {number} */ value, /** @type {number} */ index) =>
      (value > 0 || !scale?.isLog) && !categoryOf(view, this.cell(index));
    const values = this.arrays.get(variable)?.filter(isUsable).sort() ?? [];
    const [low, high] = [0.01, 0.99].map((share) => values[Math.floor(share * values.length)]);
    /** @type {Pair} */
    const span = [low, high];
    return scale && low < high ? { ...view, scale: { ...scale, span } } : view;
  }
}
