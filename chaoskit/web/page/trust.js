// How far a view can be trusted: a sample of its cells, solved again far more tightly.
/** @import { Layer } from "./layer.js" */
/** @import { Pool } from "./pool.js" */

const FIRST_SAMPLE = 400;
const LARGEST_SAMPLE = 6400;
const ENOUGH = 0.99;
const REPORTED = 1.96; // standard deviations, for a confidence of 95%
const DECISIVE = 2.6; // more, since each doubling of a sample is another chance to err

/** Rounded down, so that it never reads as more than it is. @param {number} share */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

/** @param {CellRecipe} recipe @param {number[]} outputs @returns {Values} */
export const named = (recipe, outputs) =>
  Object.fromEntries(recipe.outputs.map(([name], i) => [name, outputs[i]]));

/** The margins that come of how far some cells' values range. Without values, there is no bound.
 * @param {CellRecipe} recipe @param {(n: number) => ArrayLike<number> | undefined} valuesOf */
export function marginsOf(recipe, valuesOf) {
  return recipe.spreads.map((share, n) => {
    if (!share) return 0;
    const given = valuesOf(n);
    if (!given) return Number.POSITIVE_INFINITY;
    const values = Float64Array.from(given).filter(Number.isFinite).sort();
    const [low, high] = [0.1, 0.9].map((part) => values[Math.floor(part * values.length)]);
    return share * (high - low) || 0;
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

/** Wilson's interval for a share, from a random sample.
 * @param {number} hits @param {number} count @param {number} deviations */
function intervalOf(hits, count, deviations) {
  const added = deviations ** 2;
  const middle = hits + added / 2;
  const reach = deviations * Math.sqrt((hits * (count - hits)) / count + added / 4);
  return [(middle - reach) / (count + added), (middle + reach) / (count + added)];
}

/** Different whole numbers below `size`, at random, but the same ones each time.
 * @param {number} count @param {number} size */
function drawn(count, size) {
  /** @type {Set<number>} */
  const numbers = new Set();
  const modulus = 2 ** 31 - 1; // of Park and Miller's generator
  let random = 1;
  while (numbers.size < count) {
    random = (random * 48271) % modulus;
    numbers.add(Math.floor((random / modulus) * size));
  }
  return [...numbers];
}

/** How many of some cells had anything to solve, and how many of those agree or do not.
 * @param {Facts} facts @param {CellRecipe} recipe @param {Values[]} ours @param {Values[]} truths */
function tallyOf(facts, recipe, ours, truths) {
  const skipped = [facts.statuses.CANNOT_FLIP, facts.statuses.NO_SUCH_START];
  const margins = marginsOf(recipe, (n) => truths.map((cell) => cell[`@value${n}`]));
  const all = ours.map((own, n) => agrees(facts, margins, own, truths[n]));
  const found = all.filter((_, n) => !skipped.includes(ours[n].status));
  const [agreed, wrong] = [true, false].map((x) => found.filter((each) => each === x).length);
  const isEnough = agreed >= ENOUGH * (agreed + wrong);
  return { checked: found.length, agreed, wrong, isEnough, margins };
}

/** Checks a sample, which doubles until it tells whether enough of the grid's cells agree.
 * @param {Pool} pool @param {Layer} grid @param {number} level @param {Values} values
 * @param {AbortSignal} signal */
async function checkSample(pool, grid, level, values, signal) {
  const { run } = grid.facts.levels[level];
  const sample = drawn(Math.min(LARGEST_SAMPLE, grid.size), grid.size);
  /** @type {Values[][]} */
  const [ours, truths] = [[], []];
  for (let size = FIRST_SAMPLE; ; size *= 2) {
    const first = ours.length;
    const places = sample.slice(first, size).map((index) => grid.centre(index));
    for (const cells of [ours, truths]) {
      const keep = (/** @type {number} */ n, /** @type {number[]} */ outputs) => {
        cells[first + n] = named(run, outputs);
      };
      const job = { level, isCheck: cells === truths, values };
      await pool.each(job, places.length, (n) => places[n], keep, signal);
    }
    const tally = tallyOf(grid.facts, run, ours, truths);
    const [low, high] = intervalOf(tally.agreed, tally.checked, DECISIVE);
    if (low >= ENOUGH || high < ENOUGH || ours.length === sample.length) {
      return { ...tally, isWhole: ours.length === grid.size };
    }
  }
}

/**
 * @param {Pool} pool @param {Layer} grid @param {State} state @param {AbortSignal} signal
 * @returns {Promise<Trust>}
 */
export async function trustIn(pool, grid, { level, values }, signal) {
  const { facts } = grid;
  if (!facts.levels[level].check) return { words: "", isEnough: true };
  const found = await checkSample(pool, grid, level, values, signal);
  const { checked, agreed, wrong, isEnough, isWhole, margins } = found;
  if (!checked) return { words: "No cell that was sampled has anything to solve.", isEnough };
  const share = `${percent(agreed / checked)} of ${checked.toLocaleString("en")} cells checked`;
  const interval = intervalOf(agreed, checked, REPORTED).map(percent).join(" to ");
  const uncertainty = isWhole ? "" : ` (95% interval: ${interval})`;
  const words = [`${share} agree with ${facts.check}${uncertainty}.`];
  const open = checked - agreed - wrong;
  if (open) words.push(`${open} of them ${open > 1 ? "have" : "has"} no answer.`);
  if (!isEnough) {
    const hasTighter = level + 1 < facts.levels.length;
    const tight = hasTighter ? await checkSample(pool, grid, level + 1, values, signal) : undefined;
    if (tight && tight.agreed / tight.checked > agreed / checked) {
      words.push(`With the tighter tolerance, ${percent(tight.agreed / tight.checked)} do.`);
    }
    if (!tight?.isEnough) {
      words.push("The precision has run out: float64 cannot predict them all.", facts.moreDigits);
    }
  }
  return { words: words.join(" "), isEnough: agreed >= ENOUGH * checked, margins };
}
