// How far a view can be trusted: a sample of its cells, solved again far more tightly.
/** @import { Layer } from "./layer.js" */
/** @import { Pool } from "./pool.js" */

const SAMPLE = 400;
const ENOUGH = 0.99;
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** Rounded down, so that it never reads as more than it is. @param {number} share */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

/** @param {CellRecipe} recipe @param {number[]} outputs @returns {Values} */
export const named = (recipe, outputs) =>
  Object.fromEntries(recipe.outputs.map(([name], i) => [name, outputs[i]]));

/** The margins that come of how far these cells' values range.
 * @param {CellRecipe} recipe @param {Values[]} truths */
function marginsOf(recipe, truths) {
  return recipe.spreads.map((share, n) => {
    const values = Float64Array.from(truths, (cell) => cell[`@value${n}`]).filter(Number.isFinite);
    const at = (/** @type {number} */ part) => values.sort()[Math.floor(part * values.length)];
    return share * (at(0.9) - at(0.1)) || 0;
  });
}

/** Whether a cell agrees with the tighter run. It is undefined if the cell has no answer.
 * @param {Facts} facts @param {number[]} margins @param {Values} own @param {Values} tighter */
export function agrees({ answers }, margins, own, tighter) {
  const [isKnown, isTrue] = [own, tighter].map((x) => answers.includes(x.status) && !x["@is open"]);
  /** @param {number} margin @param {number} n */
  const isClose = (margin, n) => {
    const [value, truth] = [own[`@value${n}`], tighter[`@value${n}`]];
    if (!Number.isFinite(truth)) return Object.is(value, truth);
    const within = [own, tighter].map((x) => x[`@within${n}`]).filter(Number.isFinite);
    return Math.abs(value - truth) <= Math.max(...within, margin);
  };
  return isKnown ? isTrue && margins.every(isClose) : undefined;
}

/**
 * @param {Pool} pool @param {Layer} grid @param {State} state @param {AbortSignal} signal
 * @returns {Promise<Trust>}
 */
export async function trustIn(pool, grid, { level, values }, signal) {
  const { facts } = grid;
  if (!facts.levels[level].check) return { words: "", isEnough: true };
  const count = Math.min(SAMPLE, grid.size);
  const [columns, rows] = grid.shape;
  /** Spread evenly, and in step with no row or column. @param {number} n */
  const placeOf = (n) => {
    const index = Math.floor(((n + 0.5) / count) * rows) * columns;
    return grid.centre(grid.size === count ? n : index + Math.floor(((n * GOLDEN) % 1) * columns));
  };

  /** @param {number} level */
  const check = async (level) => {
    const { run } = facts.levels[level];
    /** @type {Values[][]} */
    const [ours, truths] = [[], []];
    for (const cells of [ours, truths]) {
      const keep = (/** @type {number} */ n, /** @type {number[]} */ outputs) => {
        cells[n] = named(run, outputs);
      };
      await pool.each({ level, isCheck: cells === truths, values }, count, placeOf, keep, signal);
    }
    const skipped = [facts.statuses.CANNOT_FLIP, facts.statuses.NO_SUCH_START];
    const margins = marginsOf(run, truths);
    const all = ours.map((own, n) => agrees(facts, margins, own, truths[n]));
    const found = all.filter((_, n) => !skipped.includes(ours[n].status));
    const [agreed, wrong] = [true, false].map((x) => found.filter((each) => each === x).length);
    const isEnough = agreed >= ENOUGH * (agreed + wrong);
    return {
      checked: found.length,
      open: found.length - agreed - wrong,
      agreed,
      isEnough,
      margins,
    };
  };

  const { checked, open, agreed, isEnough, margins } = await check(level);
  if (!checked) return { words: "No cell that was sampled has anything to solve.", isEnough };
  const share = percent(agreed / checked);
  const words = [`${share} of ${checked} cells checked agree with ${facts.check}.`];
  if (open) words.push(`${open} of them ${open > 1 ? "have" : "has"} no answer.`);
  if (!isEnough) {
    const tight = facts.levels[level + 1] && (await check(level + 1));
    if (tight && tight.agreed > agreed) {
      words.push(`With the tighter tolerance, ${percent(tight.agreed / tight.checked)} do.`);
    }
    if (!tight?.isEnough) {
      words.push("The precision has run out: float64 cannot predict them all.", facts.moreDigits);
    }
  }
  return { words: words.join(" "), isEnough: agreed >= ENOUGH * checked, margins };
}
