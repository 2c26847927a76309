// A view in words: as the page's address, and as the command that computes it.
import { allows, canShow, resolves } from "./axes.js";
import { same } from "./survey.js";

/** @param {Facts} facts @returns {State} */
export function homeOf({ axes: [x, y], values, views }) {
  return {
    window: [x.home, y.home],
    at: [x.start, y.start],
    values: Object.fromEntries(values.map(({ name, value }) => [name, value])),
    view: views[0].name,
    level: 0,
    twin: 0,
    fitsColours: false,
    isSharp: false,
  };
}

/** @param {State} state @returns {Record<string, string>} */
function fieldsOf({ window, at, values, view, level, twin, fitsColours, isSharp }) {
  return {
    x: window[0].join(":"),
    y: window[1].join(":"),
    at: at.join(","),
    ...Object.fromEntries(Object.entries(values).map(([name, x]) => [`set.${name}`, `${x}`])),
    view,
    tight: `${level}`,
    twin: `${twin}`,
    fit: `${Number(fitsColours)}`,
    sharp: `${Number(isSharp)}`,
  };
}

/** It names only what is not as at first. @param {Facts} facts @param {State} state */
export function addressOf(facts, state) {
  const home = fieldsOf(homeOf(facts));
  const changed = Object.entries(fieldsOf(state)).filter(([key, text]) => text !== home[key]);
  return `#${new URLSearchParams(changed)}`.replace(/%3A|%2C/g, decodeURIComponent);
}

/** With the fields that could not be used. @param {Facts} facts @param {string} address */
export function stateOf(facts, address) {
  const state = homeOf(facts);
  /** @type {string[]} */
  const refused = [];
  for (const [key, text] of new URLSearchParams(address.slice(1))) {
    const numbers = text.split(/[:,]/).map((part) => (part.trim() ? Number(part) : Number.NaN));
    const number = numbers.length === 1 ? numbers[0] : Number.NaN;
    /** @type {Pair} */
    const pair = numbers.length === 2 ? [numbers[0], numbers[1]] : [Number.NaN, Number.NaN];
    const side = ["x", "y"].indexOf(key);
    const value = facts.values.find(({ name }) => key === `set.${name}`);
    if (side >= 0 && canShow(facts.axes[side], pair) && resolves(facts.axes[side], pair, 2)) {
      state.window[side] = pair;
    } else if (key === "at" && pair.every((x, i) => allows(facts.axes[i], x))) state.at = pair;
    else if (value && allows(value, number)) state.values[value.name] = number;
    else if (key === "view" && facts.views.some(({ name }) => name === text)) state.view = text;
    else if (key === "tight" && (number === 0 || facts.levels[number])) state.level = number;
    else if (key === "twin" && Number.isFinite(number)) state.twin = number;
    else if (key === "fit") state.fitsColours = number === 1;
    else if (key === "sharp") state.isSharp = number === 1;
    else refused.push(key);
  }
  return { state, refused };
}

/** @param {string} word */
const quoted = (word) => (/^[\w.,:=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Quantity} quantity @param {number[]} numbers */
function spelt({ isAngle }, numbers) {
  return numbers.map((x) => {
    if (Math.abs(x) === Math.PI) return x < 0 ? "-pi" : "pi";
    // Without its unit, a large angle would be suspected of being in degrees.
    return isAngle && Math.abs(x) > 9 ? `${x}rad` : `${x}`;
  });
}

/** @param {Facts} facts @param {string} stem @param {Values} given @param {Grid} grid */
export function commandOf({ axes, values }, stem, given, { window, shape }) {
  const set = values
    .filter(({ name, implied }) => !same(given[name], implied))
    .flatMap((each) => ["--set", `${each.name}=${spelt(each, [given[each.name]])}`]);
  const swept = axes.flatMap((axis, i) => {
    const range = [...spelt(axis, window[i]), ...(axis.isLog ? ["log"] : [])].join(":");
    return [`--${"xy"[i]}`, `${axis.name}=${axis.list ? spelt(axis, axis.list) : range}`];
  });
  const grid = axes.every((axis) => axis.list) ? [] : ["--grid", shape.join("x")];
  return [stem, ...[...set, ...swept, ...grid].map(quoted)].join(" ");
}
