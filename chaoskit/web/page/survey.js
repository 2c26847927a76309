// Keeps the layers of the map, and computes the view anew: coarse first, and from the middle out.
import { Layer } from "./layer.js";
import { marginsOf, percent, trustIn } from "./trust.js";

/** @import { Pool } from "./pool.js" */

const COARSENINGS = [16, 4, 1];
const EARLIER_LAYERS = 2;

/** @param {unknown} a @param {unknown} b */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Survey {
  /**
   * @param {Facts} facts
   * @param {Float64Array} cells The stored arrays, one after another.
   * @param {Pool} pool
   * @param {() => void} onChange
   */
  constructor(facts, cells, pool, onChange) {
    this.facts = facts;
    this.pool = pool;
    this.onChange = onChange;
    const { window, shape, arrays } = facts.stored;
    this.stored = new Layer(facts, window, shape, arrays);
    arrays.forEach((name, i) => {
      const { size } = this.stored;
      this.stored.arrays.set(name, cells.subarray(i * size, (i + 1) * size));
    });
    /** @type {Layer[]} Each is drawn over those before it. */
    this.layers = [this.stored];
    /** The last one that was finished. */
    this.whole = this.stored;
    /** @type {Grid} The cells that are shown, or will be. */
    this.grid = { window, shape };
    const run = facts.levels[0]?.run;
    this.storedMargins = run && marginsOf(run, (n) => this.stored.arrays.get(run.compared[n]));
    /** Whether the layers are of other values than the present ones. */
    this.isStale = false;
    this.isBusy = false;
    this.done = 1;
    /** @type {Trust} */
    this.trust = { words: "", isEnough: true };
    this.stopper = new AbortController();
    /** @type {unknown} What the layers were computed with. */
    this.basis = undefined;
  }

  get progress() {
    return this.isBusy ? `Computing, ${percent(Math.floor(100 * this.done) / 100)}.` : "";
  }

  /** @param {View} view @param {Values} values */
  canCompute(view, values) {
    const { levels, isConfined } = this.facts;
    const names = levels[0]?.run.outputs.map(([name]) => name) ?? [];
    const isElsewhere = isConfined && this.isChanged(values);
    return view.arrays.every((name) => names.includes(name)) && !isElsewhere;
  }

  /** @param {Values} values */
  isChanged(values) {
    return this.facts.values.some(({ name, value }) => values[name] !== value);
  }

  /** Whether the range, the values and the tolerance are the stored ones. @param {State} state */
  isAtHome({ window, values, level }) {
    const homes = this.facts.axes.map((axis) => axis.home);
    return same(window, homes) && !level && !this.isChanged(values);
  }

  /** @param {State} state */
  wantsStored(state) {
    return this.isAtHome(state) && !state.isSharp;
  }

  /** @param {State} state @param {View} view */
  showsStored(state, view) {
    if (!this.canCompute(view, state.values)) return true;
    return this.wantsStored(state) && this.stored.holds(view);
  }

  /** @param {State} state @param {View} view @param {Pair} shape */
  async look(state, view, shape) {
    this.stopper.abort();
    this.stopper = new AbortController();
    const { signal } = this.stopper;
    this.isBusy = !this.showsStored(state, view);
    if (this.isBusy) {
      await this.compute(state, view, shape, signal).catch((error) => {
        if (!signal.aborted) throw error;
      });
    } else {
      this.showStored(state, view);
    }
    if (!signal.aborted) this.isBusy = false;
    this.onChange();
  }

  /** @param {State} state @param {View} view */
  showStored({ window, values }, view) {
    const { trust, isTrusted, isThinned } = this.facts.stored;
    this.layers = [this.stored];
    this.whole = this.stored;
    this.grid = this.stored.partIn(window);
    this.basis = undefined;
    this.isStale = this.isChanged(values);
    const why = this.canCompute(view, values) ? "" : ", which the page cannot compute anew";
    const what = isThinned ? "a thinned copy of the stored map" : "the stored map";
    const words = this.isStale
      ? "This is the stored map, of other values. The command below computes it for these."
      : `This is ${what}${why}. ${trust}`;
    this.trust = { words, isEnough: !this.isStale && isTrusted, margins: this.storedMargins };
  }

  /** @param {State} state @param {View} view @param {Pair} shape @param {AbortSignal} signal */
  async compute(state, view, shape, signal) {
    const { facts, stored, pool } = this;
    const { window, level, values } = state;
    const outputs = facts.levels[level].run.outputs.map(([name]) => name);
    const names = outputs.filter((name) => !name.startsWith("@"));
    const grids = COARSENINGS.map((factor) => {
      const [x, y] = shape.map((n, i) => (facts.axes[i].list ? n : Math.ceil(n / factor)));
      return new Layer(facts, window, [x, y], names);
    });
    const isAsStored = !level && !this.isChanged(values) && stored.holds(view);
    const isAlike = same(this.basis, [level, values]);
    const earlier = isAlike ? this.layers.filter((x) => x !== stored).slice(-EARLIER_LAYERS) : [];
    const layers = [...(isAsStored ? [stored] : []), ...earlier];
    const [fine] = grids.slice(-1);
    const whole = grids.reduce((sum, grid) => sum + grid.size, 0);
    this.isStale = !layers.length;
    this.grid = { window, shape };
    this.done = 0;
    this.trust = { words: "", isEnough: true };

    for (const grid of grids) {
      if (grid === fine) this.trust = await trustIn(pool, fine, state, signal);
      layers.push(grid);
      layers.sort((a, b) => Number(a === fine) - Number(b === fine) || a.density - b.density);
      const show = () => {
        this.layers = [...layers];
        this.basis = [level, values];
        this.isStale = false;
      };
      if (layers.length > 1) show();
      const [columns, rows] = grid.shape;
      const indexOf = (/** @type {number} */ n) => {
        const turn = Math.floor(n / columns);
        const row = Math.floor((rows - 1) / 2) + (turn % 2 ? (turn + 1) / 2 : -turn / 2);
        return row * columns + (n % columns);
      };
      const keep = (/** @type {number} */ n, /** @type {number[]} */ found) => {
        grid.keep(indexOf(n), found);
        this.done += 1 / whole;
        this.onChange();
      };
      const job = { level, isCheck: false, values };
      await pool.each(job, grid.size, (n) => grid.centre(indexOf(n)), keep, signal);
      this.whole = grid;
      show();
    }
    this.layers = [...(isAsStored ? [stored] : []), fine];
  }

  /** The cell that is seen at that place. @param {Pair} place @param {View} view */
  cellAt(place, view) {
    for (const layer of this.layers.toReversed()) {
      const index = layer.holds(view) ? layer.indexAt(place) : undefined;
      if (index !== undefined) return { centre: layer.centre(index), cell: layer.cell(index) };
    }
    return undefined;
  }
}
