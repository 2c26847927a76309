// One start in motion, with its twin and the tighter run that says how long it can be believed.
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
    /** Counted in samples, as the next three are. */
    this.position = 0;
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

  /** Each point's x and y, and then each bob's mass. @param {Values} values */
  pose(values) {
    this.poser.give({ ...values, "@offset": 0 });
    return this.poser.solve();
  }

  /** @param {Values} values @param {number} offset @param {number} level */
  release(values = this.values, offset = this.offset, level = this.level) {
    this.level = level;
    this.extent = 0;
    this.values = values;
    this.offset = offset;
    this.position = this.checked = 0;
    this.parted = Number.POSITIVE_INFINITY;
    this.own.release({ ...values, "@offset": 0 });
    this.truth.release({ ...values, "@offset": 0 });
    this.twin.release({ ...values, "@offset": offset });
  }

  /** Back or on by a few samples, or by one iteration. @param {number} way */
  step(way) {
    this.isPlaying = false;
    const samples = Math.ceil((this.perSecond * this.speed) / 30);
    this.position = Math.max(this.own.dropped, this.index + way * samples);
    for (const track of this.followed) track.reach(this.position, STEP);
  }

  /** Returns whether the next frame will differ. @param {number} seconds @param {Pair} size */
  advance(seconds, size) {
    const { own, truth, followed: tracks } = this;
    const wanted = this.position + (this.isPlaying ? seconds * this.speed * this.perSecond : 0);
    const needed = Math.min(Math.max(wanted, this.preview), this.halt);
    for (const track of tracks) track.reach(track === own ? needed : wanted);
    const unfinished = tracks.filter((track) => !track.status).map((track) => track.last);
    this.position = Math.max(0, Math.min(wanted, this.halt, own.last, ...unfinished));
    for (; this.checked <= this.index && this.parted > this.checked; this.checked++) {
      const [ours, theirs] = [own.at(this.checked), truth.at(this.checked)];
      // The picture may already have room for a run that is about to blow up.
      theirs?.forEach((truth, i) => {
        this.extent = Math.max(this.extent, Math.abs(truth));
        const margin = APART * Math.min(size[i % 2], 2 * this.extent);
        if (ours && Math.abs(ours[i] - truth) > margin) this.parted = this.checked;
      });
    }
    if (this.hasEnded) this.isPlaying = false;
    return this.isPlaying || (own.last < needed && !own.status);
  }
}
