// One start in motion, with its twin and the tighter run that says how long it can be believed.
import { clamp } from "./axes.js";
import { Run } from "./machine.js";

/** @import { Machine } from "./machine.js" */

const KEPT = 40_000; // samples
const ROUNDS = 64;
const FRAME = 6; // milliseconds, for each track
const STEP = 200; // the same, for a step that was asked for
const APART = 0.02; // of the picture's size
const PREVIEW = 3; // seconds of play

/** A trajectory that is computed as it is watched. */
class Track {
  /** @param {Machine} machine @param {Recipe} recipe */
  constructor(machine, recipe) {
    this.run = new Run(machine, recipe);
    this.segment = /** @type {Segment} */ (recipe.steps[1]);
    this.dropped = 0;
  }

  /** @param {Values} values */
  release(values) {
    this.run.give(values);
    this.run.follow(this.run.recipe.steps.slice(0, 1));
    this.run.samples = [];
    this.dropped = 0;
  }

  /** 0 while it goes on. */
  get status() {
    return this.run.slots[this.segment.status];
  }

  /** Whether it has ended because a state grew without bound. */
  get hasEscaped() {
    if (!this.status) return false;
    const { steps, outputs } = this.run.recipe;
    this.run.follow(steps.slice(2));
    return this.run.slots[outputs[0][1]] > 0;
  }

  get last() {
    return this.dropped + this.run.samples.length - 1;
  }

  /** As far towards that sample as there is time for, and some way even on a busy machine.
   * @param {number} index */
  reach(index, milliseconds = FRAME) {
    const end = performance.now() + milliseconds;
    while (this.last < index && !this.status) {
      this.run.advance(this.segment, ROUNDS, true);
      if (performance.now() > end) break;
    }
    if (this.run.samples.length > 2 * KEPT) this.dropped += this.run.samples.splice(0, KEPT).length;
  }

  /** Each has an x and a y for each point. @param {number} first @param {number} last */
  between(first, last) {
    const [from, to] = [first, last + 1].map((index) => Math.max(0, index - this.dropped));
    return this.run.samples.slice(from, to);
  }

  /** @param {number} index @returns {Float64Array | undefined} */
  at(index) {
    return this.run.samples[Math.min(index, this.last) - this.dropped];
  }
}

export class Player {
  /** @param {Machine} machine @param {MotionFacts} facts */
  constructor(machine, facts) {
    this.facts = facts;
    this.poser = new Run(machine, facts.pose);
    this.tracks = facts.levels.map(({ run, check }) =>
      [run, run, check].map((x) => new Track(machine, x)),
    );
    this.level = 0;
    /** The greatest size so far of any x or y. */
    this.extent = 0;
    this.perSecond = facts.pace / facts.every;
    const seconds = (facts.plane ? 2 : 1) * PREVIEW;
    this.preview = Math.ceil(Math.min(seconds * this.perSecond, facts.horizon / facts.every));
    /** @type {Values} */
    this.values = {};
    this.offset = 0;
    /** The columns of a sample that come before its count of steps. */
    this.width = 2 * facts.parents.length + facts.states.length;
    /** Counted in samples, as the next four are. */
    this.position = 0;
    /** Where the map stops following a cell. */
    this.horizon = 0;
    this.halt = Number.POSITIVE_INFINITY;
    this.checked = 0;
    this.parted = Number.POSITIVE_INFINITY;
    this.isPlaying = false;
    this.speed = 1;
  }

  get own() {
    return this.tracks[this.level][0];
  }

  get twin() {
    return this.tracks[this.level][1];
  }

  get truth() {
    return this.tracks[this.level][2];
  }

  get followed() {
    return [this.own, this.truth, ...(this.offset ? [this.twin] : [])];
  }

  get index() {
    return Math.floor(this.position);
  }

  get time() {
    return this.index * this.facts.every;
  }

  get hasEnded() {
    return this.position >= this.halt || (this.own.status > 0 && this.position >= this.own.last);
  }

  /** Whether a twin that has just been added has yet to catch up. */
  get isBehind() {
    return this.followed.some((track) => !track.status && track.last < this.index);
  }

  /** How many a walker has taken. */
  get steps() {
    return this.own.at(this.index)?.[this.width] ?? 0;
  }

  /** The sample at the start, but with each bob's mass in place of the steps. @param {Values} values */
  pose(values) {
    this.poser.give({ ...values, "@offset": 0 });
    return this.poser.solve();
  }

  /** @param {Values} values @param {number} offset @param {number} level */
  release(values = this.values, offset = this.offset, level = this.level) {
    this.level = level;
    this.extent = 0;
    this.values = values;
    this.position = this.checked = 0;
    this.horizon = Math.round(this.facts.horizon / this.facts.every);
    this.parted = Number.POSITIVE_INFINITY;
    this.own.release({ ...values, "@offset": 0 });
    this.truth.release({ ...values, "@offset": 0 });
    this.releaseTwin(offset);
  }

  /** It catches up with the motion, which keeps its time. @param {number} offset */
  releaseTwin(offset) {
    this.offset = offset;
    this.twin.release({ ...this.values, "@offset": offset });
  }

  /** Back or on by a few samples, or by one iteration. @param {number} way */
  step(way) {
    this.isPlaying = false;
    const samples = Math.ceil((this.perSecond * this.speed) / 30 - 1e-9);
    this.moveTo(Math.max(this.own.dropped, this.index + way * samples), STEP);
  }

  /** As near to a position as there is time to compute. It pauses on reaching the horizon.
   * @param {number} wanted @param {number} milliseconds */
  moveTo(wanted, milliseconds) {
    const { own, followed } = this;
    for (const track of followed) track.reach(Math.min(wanted, this.halt), milliseconds);
    this.seekLastStep();
    const computed = Math.min(...followed.filter((x) => !x.status).map((track) => track.last));
    const pause = this.position < this.horizon ? this.horizon : Number.POSITIVE_INFINITY;
    const furthest = Math.min(Math.max(computed, this.position), own.last, this.halt, pause);
    this.position = clamp(wanted, 0, furthest);
    if (this.hasEnded || this.position === pause) this.isPlaying = false;
  }

  /** A map of steps has its horizon at the last of them. */
  seekLastStep() {
    const { own, width } = this;
    const { mostSteps } = this.facts;
    if (!mostSteps) return;
    const found = own.run.samples.findIndex((sample) => sample[width] >= mostSteps);
    if (found >= 0) this.horizon = Math.min(this.horizon, own.dropped + found);
  }

  /** Returns whether the next frame will differ. @param {number} seconds */
  advance(seconds) {
    const { own } = this;
    const played = this.isPlaying ? seconds * this.speed * this.perSecond : 0;
    const preview = Math.min(this.preview, this.halt);
    own.reach(preview);
    this.moveTo(this.position + played, FRAME);
    return this.isPlaying || this.isBehind || (own.last < preview && !own.status);
  }

  /** Looks for where the tighter run parts from it, in the columns that are drawn.
   * @param {number[]} columns @param {Pair} size */
  check(columns, size) {
    for (; this.checked <= this.index && this.parted > this.checked; this.checked++) {
      const [ours, theirs] = [this.own.at(this.checked), this.truth.at(this.checked)];
      if (!ours || !theirs) continue;
      columns.forEach((column, i) => {
        // The picture may already have room for a run that is about to blow up.
        this.extent = Math.max(this.extent, Math.abs(theirs[column]));
        const margin = APART * Math.min(size[i % 2], 2 * this.extent);
        if (Math.abs(ours[column] - theirs[column]) > margin) this.parted = this.checked;
      });
    }
  }
}
