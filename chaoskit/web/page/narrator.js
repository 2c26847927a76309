// Says what becomes of the chosen start, and how far its motion can be believed.
import { isAtHome, short } from "./axes.js";
import { placeInWords, wordsFor } from "./chart.js";
import { element, say } from "./controls.js";
import { same } from "./survey.js";
import { agrees, named } from "./trust.js";

/** @import { Chart } from "./chart.js" */
/** @import { Player } from "./player.js" */
/** @import { Pool } from "./pool.js" */

export class Narrator {
  /** @param {Facts} facts @param {Pool} pool @param {Player} player @param {() => void} redraw */
  constructor(facts, pool, player, redraw) {
    this.facts = facts;
    this.pool = pool;
    this.player = player;
    this.redraw = redraw;
    /** @type {Omit<Job, "isCheck"> | undefined} */
    this.job = undefined;
    /** @type {Values | undefined} */
    this.cell = undefined;
    /** @type {Values} */
    this.truth = {};
    this.isSolving = false;
  }

  /** @param {State} state */
  ask({ at, values, level }) {
    const job = { level, values, places: [at] };
    if (same(job, this.job)) return;
    const { axes, levels, isConfined } = this.facts;
    const isStored = this.facts.values.every(({ name, value }) => values[name] === value);
    const isKnown = !isConfined || (isStored && axes.every((axis, i) => isAtHome(axis, at[i])));
    this.job = levels.length && isKnown ? job : undefined;
    this.cell = undefined;
    this.player.halt = Number.POSITIVE_INFINITY;
    say("start", placeInWords(this.facts, at).join(", "));
    if (!this.isSolving) this.solve();
  }

  /** One start at a time: a drag asks for far more than are worth solving. */
  async solve() {
    const { facts, job, player } = this;
    if (!job) return;
    this.isSolving = true;
    const { run } = facts.levels[job.level];
    const both = [false, true].map((isCheck) => this.pool.begin({ ...job, isCheck }));
    const [cell, truth] = (await Promise.all(both)).map(([outputs]) => named(run, outputs));
    this.isSolving = false;
    if (job !== this.job) return void this.solve();
    this.cell = cell;
    this.truth = truth;
    if (facts.times && cell.status === facts.motion.halt) {
      player.halt = Math.ceil(cell[facts.times] / facts.motion.every);
    }
    this.redraw();
  }

  /** @param {Chart} chart */
  tell(chart) {
    const { facts, player } = this;
    const isDoubtful = this.isDoubtful(chart.survey.trust);
    const outcome = this.outcome(chart, isDoubtful);
    say("outcome", isDoubtful ? `${outcome}, but ${facts.check} disagrees` : outcome);
    element("outcome").classList.toggle("doubtful", isDoubtful);
    say("clock", [`t = ${this.timed(player.time)}`, ...this.remarks()].join("  ·  "));
    const time = this.timed(player.parted * facts.motion.every);
    const parted = `Not to be trusted past t = ${time}: ${facts.check} differs.`;
    say("horizon", player.index >= player.parted ? parted : "");
  }

  /** Whether the tighter run gives this start another value. @param {Trust} trust */
  isDoubtful(trust) {
    const { facts, cell } = this;
    const spreads = facts.levels[0]?.run.spreads;
    const margins = spreads?.some(Boolean) ? trust.margins : spreads;
    return Boolean(cell && margins && agrees(facts, margins, cell, this.truth) === false);
  }

  /** The map's value for this start. One in doubt is the page's own, which the motion will have.
   * @param {Chart} chart @param {boolean} isDoubtful */
  outcome({ view, chosenCell }, isDoubtful) {
    const { facts, cell } = this;
    if (cell && !facts.answers.includes(cell.status) && this.hasEscaped) return "escaped";
    if (chosenCell && !isDoubtful) return wordsFor(view, chosenCell);
    if (!cell) return "";
    const shown = [view, ...facts.views].find((x) => x.arrays.every((name) => name in cell));
    return shown ? wordsFor(shown, (name) => cell[name]) : "";
  }

  get hasEscaped() {
    const { own, truth } = this.player;
    return own.status > 0 && (own.hasEscaped || truth.hasEscaped);
  }

  /** What has happened by the present time. */
  remarks() {
    const { facts, player, cell } = this;
    const { events, countsSteps } = facts.motion;
    const remarks = [];
    if (countsSteps) remarks.push(`${player.steps} ${player.steps === 1 ? "step" : "steps"}`);
    if (cell && facts.times && player.time >= cell[facts.times]) remarks.push(events[cell.status]);
    if (player.hasEnded && player.position < player.halt) remarks.push(this.ending);
    else if (player.index === player.horizon) remarks.push("the map's horizon");
    else if (player.index > player.horizon) remarks.push("past the horizon");
    return remarks;
  }

  /** Why the motion goes no further. */
  get ending() {
    const { facts, player } = this;
    if (player.own.status === facts.statuses.EVENT) return facts.motion.walks ? "fell" : "ended";
    if (player.own.last < 0) return "no such start";
    return this.hasEscaped ? "escaped" : "it cannot be followed further";
  }

  /** @param {number} time */
  timed(time) {
    const { motion, timeUnit } = this.facts;
    const decimals = motion.isDiscrete ? 0 : 2 - Math.floor(Math.log10(motion.pace));
    return (decimals >= 0 && decimals < 7 ? time.toFixed(decimals) : short(time, 4)) + timeUnit;
  }
}
