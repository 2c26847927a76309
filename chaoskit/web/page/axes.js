// Places along an axis, how far they can be told apart, and how they are written.

const SMALLEST_CELL = 1e-100;
const WIDEST = 1e6; // times the stored map
const SHORT_TICK = /^[−\d.]{1,5}$/;
const MOST_STEPS = 1000; // between 0 and a tick, which its label then counts

/** @typedef {{ isLog: boolean }} Spacing */

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @param {Spacing} axis @param {number} value */
const evenly = (axis, value) => (axis.isLog ? Math.log(value) : value);

/** How far along `span` a value lies. @param {Spacing} axis @param {Pair} span @param {number} value */
export function shareOf(axis, span, value) {
  const low = evenly(axis, span[0]);
  return (evenly(axis, value) - low) / (evenly(axis, span[1]) - low);
}

/** @param {Spacing} axis @param {Pair} span @param {number} share */
export function valueAt(axis, [low, high], share) {
  return axis.isLog ? low * (high / low) ** share : low + share * (high - low);
}

/** The very number that the command has for that cell.
 * @param {Axis} axis @param {Pair} span @param {number} cell @param {number} cells */
export function centreOf(axis, span, cell, cells) {
  if (axis.list) return axis.list[cell];
  const [low, high] = span.map((edge) => evenly(axis, edge));
  const centre = low / 2 + high / 2 + (cell - (cells - 1) / 2) * ((high - low) / cells);
  return axis.isLog ? Math.exp(centre) : centre;
}

/** Where a value is drawn: a list is laid out by its values' places.
 * @param {Axis} axis @param {number} value */
export function placeOf({ list }, value) {
  if (!list) return value;
  const gaps = list.map((each) => Math.abs(each - value));
  return gaps.indexOf(Math.min(...gaps)) + 0.5;
}

/** Whether float64 can tell so many cells apart.
 * @param {Axis} axis @param {Pair} span @param {number} cells */
export function resolves(axis, span, cells) {
  const [low, high] = span.map((edge) => evenly(axis, edge));
  const size = Math.max(Math.abs(low), Math.abs(high), axis.isLog ? 1 : SMALLEST_CELL);
  return (high - low) / cells >= 2 * Number.EPSILON * 2 ** Math.floor(Math.log2(size));
}

/** @param {Quantity} quantity @param {number} value */
export function allows({ isPositive, isNotNegative }, value) {
  return Number.isFinite(value) && (isPositive ? value > 0 : !isNotNegative || value >= 0);
}

/** @param {Axis} axis @param {number} value */
export const isAtHome = ({ list, home }, value) => list || (home[0] <= value && value <= home[1]);

/** The nearest span that is within the stored map's. @param {Axis} axis @param {Pair} span
 * @returns {Pair} */
export function confined(axis, span) {
  const [low, high] = span.map((edge) => shareOf(axis, axis.home, edge));
  if (low >= 0 && high <= 1) return span;
  if (high - low >= 1) return axis.home;
  if (low < 0) return [axis.home[0], valueAt(axis, axis.home, high - low)];
  return [valueAt(axis, axis.home, 1 - high + low), axis.home[1]];
}

/** @param {Axis} axis @param {Pair} span */
export function canShow(axis, span) {
  if (axis.list) return span.every((edge, i) => edge === axis.home[i]);
  const width = shareOf(axis, axis.home, span[1]) - shareOf(axis, axis.home, span[0]);
  const isAllowed = span.every((edge, i) => edge === axis.home[i] || allows(axis, edge));
  return isAllowed && span[0] < span[1] && width < WIDEST;
}

/** @param {number} value */
export function short(value, digits = 5) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "no value" : value > 0 ? "∞" : "−∞";
  const rounded = Number(value.toPrecision(digits));
  const isPlain = !rounded || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return (isPlain ? `${rounded}` : rounded.toExponential().replace("+", "")).replaceAll("-", "−");
}

/** With all the digits that it takes to read the same number again. @param {number} value */
export const exactly = (value) => short(value, 17);

/** Enough to tell apart the values that are spread over `span`. @param {Pair} span */
export function digitsFor([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  return clamp(4 + Math.ceil(Math.log10(size / (high - low))), 4, 15);
}

/** @param {string} label @param {string} unit */
export const withUnit = (label, unit) => (unit ? `${label} (${unit})` : label);

/** @typedef {Spacing & { label: string, unit?: string, list?: number[] | null }} Ruled */
/** @typedef {{ ticks: [number, string][], title: string }} Ruler Each tick's place and words. */

/** About `count` ticks, and two at least, since one gives no scale.
 * @param {Ruled} axis @param {Pair} span @param {number} count @returns {Ruler} */
export function rulerOf(axis, span, count) {
  const ruler = roughRuler(axis, span, count);
  return ruler.ticks.length > 1 || count > 20 ? ruler : rulerOf(axis, span, 1.25 * count);
}

/** @param {Ruled} axis @param {Pair} span @param {number} count @returns {Ruler} */
function roughRuler(axis, [low, high], count) {
  const { isLog, unit, list } = axis;
  const title = withUnit(axis.label, unit ?? "");
  if (list) {
    const indices = multiples(Math.ceil(list.length / count), 0, list.length - 1);
    const isDistinct = new Set(list.map((x) => short(x))).size === list.length;
    const words = isDistinct ? short : exactly;
    return { title, ticks: indices.map((i) => [i + 0.5, words(list[i])]) };
  }
  if (isLog && high / low > 5) {
    const [first, last] = [Math.floor(Math.log10(low)), Math.log10(high)];
    const hasFewDecades = high / low < 1e3;
    const decades = multiples(hasFewDecades ? 1 : Math.ceil((last - first) / count), first, last);
    const factors = hasFewDecades ? [1, 2, 5] : [1];
    const places = decades.flatMap((power) => factors.map((factor) => factor * 10 ** power));
    const inside = places.filter((place) => low <= place && place <= high);
    return { title, ticks: inside.map((place) => [place, short(place)]) };
  }
  const quarters = 2 ** Math.ceil(Math.log2((high - low) / count / (Math.PI / 4)));
  if (unit === "rad" && quarters >= 1 && Math.max(-low, high) < 8 * quarters * Math.PI) {
    const places = multiples((quarters * Math.PI) / 4, low, high);
    return { title, ticks: places.map((place) => [place, inHalfTurns(place)]) };
  }
  return evenRuler(axis, [low, high], count);
}

/** Ticks that would be long count from a round value nearby, or in a power of ten.
 * @param {Ruled} axis @param {Pair} span @param {number} count @returns {Ruler} */
function evenRuler({ label, unit = "" }, [low, high], count) {
  const exponent = Math.floor(Math.log10((high - low) / count));
  const power = 10 ** exponent;
  const step = power * ([1, 2, 5].find((n) => n * power >= (high - low) / count) ?? 10);
  const isShort = (/** @type {number} */ value) => SHORT_TICK.test(short(value, 12));
  const isFar = Math.max(-low, high) > MOST_STEPS * step;
  const base = isFar ? roundNear(low - step, high + step) : 0;
  const offsets = multiples(step, low - base, high - base);
  const name = base ? `${label} ${base > 0 ? "−" : "+"} ${exactly(Math.abs(base))}` : label;
  const isScaled = !offsets.every(isShort);
  return {
    title: withUnit(name, isScaled ? `×${short(power)} ${unit}`.trim() : unit),
    ticks: offsets.map((offset) => [base + offset, short(isScaled ? offset / power : offset, 12)]),
  };
}

/** The number with the fewest digits between these two. @param {number} low @param {number} high */
function roundNear(low, high) {
  const roundings = multiples(1, 1, 17).map((n) => Number(((low + high) / 2).toPrecision(n)));
  return roundings.find((x) => low <= x && x <= high) ?? low;
}

/** @param {number} step @param {number} low @param {number} high */
function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** @param {number} angle */
function inHalfTurns(angle) {
  const quarters = Math.round((4 * Math.abs(angle)) / Math.PI);
  const shared = [4, 2, 1].find((n) => quarters % n === 0) ?? 1;
  const [top, bottom] = [quarters / shared, 4 / shared];
  if (!top) return "0";
  return `${angle < 0 ? "−" : ""}${top > 1 ? top : ""}π${bottom > 1 ? `/${bottom}` : ""}`;
}
