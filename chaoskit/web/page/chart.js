// The map's half of the page: its canvas, its legend, its trust and its command.
import { commandOf, homeOf } from "./address.js";
import { digitsFor, exactly, placeOf, resolves, short, valueAt } from "./axes.js";
import { element, say } from "./controls.js";
import { css, drawMap, drawStart, penFor, pictureOf, plotIn } from "./figure.js";
import { categoryOf } from "./layer.js";
import { Survey, same } from "./survey.js";

/** @import { Cell } from "./layer.js" */
/** @import { Pool } from "./pool.js" */

const MOST_CELLS = 900; // along a side
const ON_A_PHONE = 400; // whose own pixels are finer than the page's
const DIGITS = 6; // of a cell's value, unless those in view are too alike
const DELAY = 80; // milliseconds

/** @param {View} view @param {Cell} cell */
export function wordsFor(view, cell, digits = DIGITS) {
  const value = `${view.label}: ${short(cell(view.variable), digits)} ${view.unit}`.trim();
  return categoryOf(view, cell)?.label ?? value;
}

/** With every digit, since in chaos no other start gives the same cell.
 * @param {Facts} facts @param {Pair} place */
export function placeInWords({ axes }, place) {
  return axes.map(({ label }, i) => `${label} = ${exactly(place[i])}`);
}

export class Chart {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Facts} facts
   * @param {Float64Array} cells
   * @param {Pool} pool
   * @param {() => void} redraw
   */
  constructor(canvas, facts, cells, pool, redraw) {
    this.canvas = canvas;
    this.facts = facts;
    this.state = homeOf(facts);
    this.view = facts.views[0];
    this.spoil = () => {
      this.isDrawn = false;
      redraw();
    };
    this.survey = new Survey(facts, cells, pool, () => this.spoilSoon());
    this.isDrawn = false;
    this.timer = 0;
    /** @type {unknown} */
    this.asked = undefined;
    /** @type {{ to?: unknown, view: View }} */
    this.fitted = { view: this.view };
    /** @type {Pair | undefined} */
    this.pointer = undefined;
    /** @type {Category[]} */
    this.legend = [];
  }

  /** To draw each cell as it comes would take time from computing them. */
  spoilSoon() {
    this.timer ||= setTimeout(() => {
      this.timer = 0;
      this.spoil();
    }, DELAY);
  }

  get box() {
    const hasBar = this.facts.views.some((view) => view.scale);
    return plotIn(this.canvas, this.facts.aspect, hasBar ? 6.4 : 1);
  }

  /** The columns and rows that would give each pixel a cell. */
  get pixels() {
    const { width, height } = this.box;
    const side = Math.max(width, height);
    const wanted = Math.max(side, Math.min(ON_A_PHONE, devicePixelRatio * side));
    const scale = Math.min(wanted, MOST_CELLS) / side;
    return this.facts.axes.map(
      (axis, i) => axis.list?.length ?? Math.round(scale * [width, height][i]),
    );
  }

  /** A cell for each pixel, as far as float64 has them. @returns {Pair} */
  get shape() {
    const [columns, rows] = this.pixels.map((pixels, i) => {
      let cells = pixels;
      while (cells > 2 && !resolves(this.facts.axes[i], this.state.window[i], cells)) {
        cells = Math.ceil(cells / 2);
      }
      return cells;
    });
    return [columns, rows];
  }

  /** Whether float64 could not tell cells of half the size apart. */
  get isAtTheLimit() {
    const { axes } = this.facts;
    return this.pixels.some((cells, i) => !resolves(axes[i], this.state.window[i], 2 * cells));
  }

  /** Whether the view is the stored one, and has room for more cells than that. */
  get canSharpen() {
    const { survey, state } = this;
    const isFiner = this.shape.some((cells, i) => cells > survey.stored.shape[i]);
    return isFiner && survey.isAtHome(state) && survey.canCompute(this.view, state.values);
  }

  /** The cell that is shown for the chosen start, if the start is its very centre. */
  get chosenCell() {
    const { survey, state } = this;
    const [x, y] = this.facts.axes.map((axis, i) => placeOf(axis, state.at[i]));
    const found = survey.isStale ? undefined : survey.cellAt([x, y], this.view);
    return same(found?.centre, state.at) ? found?.cell : undefined;
  }

  /** @param {Pair} pixel @returns {Pair} */
  shares([x, y]) {
    const { box } = this;
    return [(x - box.x) / box.width, 1 - (y - box.y) / box.height];
  }

  /** Where no cell is yet, it is that very place. @param {Pair} pixel */
  cellAt(pixel) {
    const shares = this.shares(pixel);
    if (!shares.every((share) => share >= 0 && share < 1)) return undefined;
    const { axes } = this.facts;
    const [x, y] = axes.map((axis, i) => valueAt(axis, this.state.window[i], shares[i]));
    const [a, b] = [x, y].map((place, i) => axes[i].list?.[Math.floor(place)] ?? place);
    const seen = this.survey.isStale ? undefined : this.survey.cellAt([x, y], this.view);
    return seen ?? { centre: /** @type {Pair} */ ([a, b]), cell: undefined };
  }

  /** @param {Pair | undefined} pixel */
  hover(pixel) {
    this.pointer = pixel;
    const found = pixel && this.cellAt(pixel);
    if (!found) return say("readout", "");
    const parts = placeInWords(this.facts, found.centre);
    if (found.cell) {
      const span = this.fittedView.scale?.span;
      const digits = span ? Math.max(DIGITS, digitsFor(span)) : DIGITS;
      parts.push(wordsFor(this.view, found.cell, digits));
    }
    say("readout", parts.join("\n"));
  }

  /** @param {State} state */
  look(state) {
    const { survey } = this;
    this.state = state;
    this.view = this.facts.views.find(({ name }) => name === state.view) ?? this.view;
    const isStored = survey.showsStored(state, this.view);
    const shape = survey.wantsStored(state) ? survey.stored.shape : this.shape;
    const asked = [state.window, state.values, state.level, shape, isStored && state.view];
    if (!same(asked, this.asked)) survey.look(state, this.view, shape);
    this.asked = asked;
    const stem = isStored ? this.facts.command : this.facts.levels[state.level].command;
    say("command", commandOf(this.facts, stem, state.values, survey.grid));
    this.spoil();
  }

  /** The view, with its scale fitted to the finest whole grid. */
  get fittedView() {
    const { survey, view } = this;
    const grid = survey.whole;
    if (!grid.holds(view)) return view;
    if (this.fitted.to !== grid || this.fitted.view.name !== view.name) {
      this.fitted = { to: grid, view: grid.fitted(view) };
    }
    return this.fitted.view;
  }

  get colouring() {
    return this.state.fitsColours ? this.fittedView : this.view;
  }

  /** The second names each value that is not the system's own. */
  get titles() {
    const { system, values } = this.facts;
    const shown = this.survey.showsStored(this.state, this.view) ? homeOf(this.facts) : this.state;
    const changed = values
      .filter(({ name, implied }) => shown.values[name] !== implied)
      .map(({ name, label }) => `${label} = ${exactly(shown.values[name])}`);
    return [this.view.title, [system, ...changed].join(", ")];
  }

  draw() {
    if (this.isDrawn) return;
    const { survey, facts, state, box, view } = this;
    const pen = penFor(this.canvas);
    drawMap(pen, box, facts, state.window, this.colouring, survey);
    drawStart(pen, box, facts, state);
    this.isDrawn = true;
    this.hover(this.pointer);
    say("title", this.titles[0]);
    say("subtitle", this.titles[1]);
    const limit = this.isAtTheLimit ? "This is the limit of float64: no finer cells exist. " : "";
    say("trust", limit + survey.trust.words);
    say("progress", survey.progress || `${survey.grid.shape.join(" × ")} cells.`);
    element("verdict").className = survey.trust.isEnough && !limit ? "" : "doubtful";
    element("map").ariaBusy = `${survey.isBusy}`;
    element("bar").style.scale = `${survey.isBusy ? survey.done : 0} 1`;
    element("fitting").hidden = !view.scale;
    element("sharpness").hidden = !this.canSharpen;

    const shown = survey.isBusy ? survey.layers : [survey.whole];
    const legend = view.categories.filter(
      (category) => category.isListed && shown.some((layer) => layer.present.has(category)),
    );
    if (!same(legend, this.legend)) element("legend").replaceChildren(...legend.map(swatchOf));
    this.legend = legend;
  }

  picture() {
    const { facts, state, survey } = this;
    const [title, subtitle] = this.titles;
    const titles = [title, survey.isBusy ? `${subtitle} (unfinished)` : subtitle];
    return pictureOf(this.box, titles, this.legend, (pen, box) =>
      drawMap(pen, box, facts, state.window, this.colouring, survey),
    );
  }
}

/** @param {Category} category */
function swatchOf({ label, colour }) {
  const item = document.createElement("li");
  item.textContent = label;
  item.style.setProperty("--swatch", css(colour));
  return item;
}
