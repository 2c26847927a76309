// The state of the page, the ways in which it changes, and what follows from each.
import { addressOf, homeOf } from "./address.js";
import { allows, canShow, clamp, confined, placeOf, shareOf, valueAt } from "./axes.js";
import { Chart } from "./chart.js";
import { connectControls, element, notify } from "./controls.js";
import { dragging, panAndZoom, steadyWhileHeld } from "./gestures.js";
import { Narrator } from "./narrator.js";
import { Player } from "./player.js";
import { nearestTurn, Stage } from "./stage.js";
import { same } from "./survey.js";

/** @import { Machine } from "./machine.js" */
/** @import { Pool } from "./pool.js" */

const LONGEST_FRAME = 0.1; // seconds
const ADDRESS_DELAY = 250; // milliseconds: browsers limit how often it may change

export class Explorer {
  /** @param {Facts} facts @param {Float64Array} cells @param {Machine} machine @param {Pool} pool */
  constructor(facts, cells, machine, pool) {
    const [map, motion] = document.querySelectorAll("canvas");
    this.facts = facts;
    this.state = homeOf(facts);
    this.player = new Player(machine, facts.motion);
    this.stage = new Stage(motion, facts, this.player);
    this.chart = new Chart(map, facts, cells, pool, () => this.redraw());
    this.narrator = new Narrator(facts, pool, this.player, () => this.redraw());
    this.showControls = connectControls(this);
    this.frame = this.lastFrame = this.timer = 0;

    steadyWhileHeld();
    panAndZoom(map, {
      hover: (pixel) => this.chart.hover(pixel),
      tap: (pixel) => {
        const at = this.chart.cellAt(pixel)?.centre;
        if (!at) return;
        this.change({ at });
        this.play(true, true);
        // Only in a window so small that the two do not fit as they are.
        if (motion.getBoundingClientRect().bottom > innerHeight) {
          motion.scrollIntoView({ block: "nearest" });
        }
      },
      move: (from, to, factor) => this.move(this.chart.shares(from), this.chart.shares(to), factor),
    });
    dragging(motion, {
      grip: (pixel) => this.stage.gripAt(pixel),
      hold: () => {
        this.stage.isHeld = true;
        this.play(false, false);
      },
      drag: (point, pixel) => {
        if (this.player.position) this.startFromThisPose(point);
        this.set(this.stage.dragged(point, pixel));
      },
      drop: () => {
        this.stage.isHeld = false;
        this.redraw();
      },
    });
    // The fields are left alone: someone may be typing in one.
    new ResizeObserver(() => this.chart.look(this.state)).observe(map);
  }

  /** @param {Partial<State>} changes */
  change(changes) {
    const { facts, player } = this;
    this.state = { ...this.state, ...changes };
    this.confine();
    const { at, values, twin, level } = this.state;
    const start = { ...values, [facts.axes[0].name]: at[0], [facts.axes[1].name]: at[1] };
    if (!same([start, level], [player.values, player.level])) player.release(start, twin, level);
    else if (twin !== player.offset) player.releaseTwin(twin);
    this.narrator.ask(this.state);
    this.chart.look(this.state);
    this.stage.show(this.chart.view);
    this.showControls(this.state);
    clearTimeout(this.timer);
    if (location.protocol !== "about:") {
      this.timer = setTimeout(() => history.replaceState(null, "", this.address), ADDRESS_DELAY);
    }
    this.redraw();
  }

  /** Keeps the view within the stored map, if no cell outside that can be computed. */
  confine() {
    const { axes, views, isConfined } = this.facts;
    const { window, values, view } = this.state;
    const shown = views.find(({ name }) => name === view) ?? views[0];
    if (!isConfined && this.chart.survey.canCompute(shown, values)) return;
    this.state.window = [confined(axes[0], window[0]), confined(axes[1], window[1])];
    if (same(window, this.state.window)) return;
    notify(`${isConfined ? "The attractors were sought" : "It is stored"} only in this range.`);
  }

  /** So that a point which is held in mid-motion stays under the pointer. @param {number} point */
  startFromThisPose(point) {
    const { stage } = this;
    const place = stage.placeOf(stage.now, point);
    this.set(stage.posing);
    this.player.release();
    stage.keepInPlace(point, place);
  }

  get address() {
    return location.href.split("#")[0] + addressOf(this.facts, this.state).replace(/#$/, "");
  }

  /** Values of any kind, on the map's axes or not. @param {Values} given */
  set(given) {
    const { at, values, window } = this.state;
    const [x, y] = this.facts.axes.map(({ name, isAngle }, i) => {
      const middle = (window[i][0] + window[i][1]) / 2;
      if (!Object.hasOwn(given, name)) return at[i];
      return isAngle ? nearestTurn(given[name], middle) : given[name];
    });
    const others = Object.entries(given).filter(([name]) => Object.hasOwn(values, name));
    this.change({ at: [x, y], values: { ...values, ...Object.fromEntries(others) } });
  }

  resetValues() {
    this.change({ values: homeOf(this.facts).values });
  }

  goHome() {
    this.change({ window: homeOf(this.facts).window });
  }

  /** @param {boolean} isPlaying */
  play(isPlaying, fromTheStart = this.player.hasEnded) {
    if (fromTheStart) this.player.release();
    this.player.isPlaying = isPlaying;
    this.redraw();
  }

  /** Brings what is at some shares of the view to others, so many times as large.
   * @param {Pair} from @param {Pair} to @param {number} factor */
  move(from, to, factor) {
    if (factor > 1 && this.chart.isAtTheLimit) return;
    const { axes } = this.facts;
    const [x, y] = axes.map((axis, i) => {
      const span = this.state.window[i];
      const [low, high] = [0, 1].map((end) =>
        valueAt(axis, span, from[i] + (end - to[i]) / factor),
      );
      return canShow(axis, [low, high]) ? /** @type {Pair} */ ([low, high]) : span;
    });
    this.change({ window: [x, y] });
  }

  /** About the start, if that is in view. @param {number} factor */
  zoom(factor) {
    const { window, at } = this.state;
    const [x, y] = this.facts.axes.map((axis, i) => shareOf(axis, window[i], placeOf(axis, at[i])));
    /** @type {Pair} */
    const centre = [x, y].every((share) => share >= 0 && share <= 1) ? [x, y] : [0.5, 0.5];
    this.move(centre, centre, factor);
  }

  /** @param {Pair} shares */
  pan(shares) {
    this.move(shares, [0, 0], 1);
  }

  /** Moves the start, and holds it there. @param {Pair} shares */
  nudge(shares) {
    const { window, at } = this.state;
    const [x, y] = this.facts.axes.map((axis, i) => {
      const { list } = axis;
      const place = placeOf(axis, at[i]);
      if (!shares[i]) return at[i];
      if (list) return list[clamp(place - 0.5 + Math.sign(shares[i]), 0, list.length - 1)];
      const value = valueAt(axis, window[i], shareOf(axis, window[i], place) + shares[i]);
      return allows(axis, value) ? value : at[i];
    });
    this.player.isPlaying = false;
    this.change({ at: [x, y] });
  }

  save() {
    this.chart.picture().toBlob((blob) => {
      if (!blob) return;
      const href = URL.createObjectURL(blob);
      Object.assign(document.createElement("a"), { href, download: "chaoskit.png" }).click();
    });
  }

  redraw() {
    this.frame ||= requestAnimationFrame((now) => {
      const { player, stage } = this;
      const seconds = this.lastFrame && Math.min((now - this.lastFrame) / 1000, LONGEST_FRAME);
      const goesOn = player.advance(seconds);
      this.frame = 0;
      this.lastFrame = goesOn ? now : 0;
      stage.draw();
      player.check(stage.columns, stage.size);
      this.chart.draw();
      this.narrator.tell(this.chart);
      element("motion").ariaBusy = `${player.isBehind}`;
      element("play").dataset.playing = `${player.isPlaying}`;
      element("play").ariaLabel = player.isPlaying ? "Pause" : "Play";
      if (goesOn) this.redraw();
    });
  }
}
