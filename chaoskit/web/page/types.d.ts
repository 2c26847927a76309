// What the Python beside this folder writes into a page, and what the page keeps of its own.

type Pair = [number, number];
type Rgb = [number, number, number];
type Values = Record<string, number>;

/** The outer edges of a view, in x and in y. */
type Bounds = [Pair, Pair];

interface Segment {
  kind: "segment";
  name: string;
  first: number;
  status: number;
  greatest: number;
  width: number;
  triggers: number;
  columns: { event: number; values: number };
}

type Step =
  | Segment
  | { kind: "formulas"; name: string }
  | { kind: "loop"; condition: number; steps: Step[] }
  | { kind: "claim"; cloud: number; slot: number };

interface Recipe {
  given: string[];
  outputs: [string, number][];
  size: number;
  presets: [number, string][];
  steps: Step[];
}

interface CellRecipe extends Recipe {
  /** What a tighter run must agree on, and to what share of each one's spread over the map. */
  compared: string[];
  spreads: number[];
}

interface CloudFacts {
  centre: number[];
  side: number[];
  multiplier: string;
  core: string[];
  rim: string[];
  window: number;
  fewest: { inside: number; core: number; boxes: number };
}

/** One method for the map, with the tighter one that checks it. */
interface Level {
  run: CellRecipe;
  check?: CellRecipe;
  command: string;
}

interface Quantity {
  name: string;
  label: string;
  unit: string;
  value: number;
  /** What a command that leaves it out would use. */
  implied: number | null;
  isAngle: boolean;
  isParameter: boolean;
  isPositive: boolean;
  isNotNegative: boolean;
}

interface Axis extends Quantity {
  home: Pair;
  isLog: boolean;
  list: number[] | null;
  start: number;
}

interface Scale {
  span: Pair;
  isLog: boolean;
  colours: Rgb[];
}

interface Category {
  label: string;
  variable: string;
  codes: number[];
  colour: Rgb;
  isListed: boolean;
}

/** Points that are drawn on top of the map. */
interface Mark {
  label: string;
  points: Pair[];
  area: number;
  colour: string;
  hasRim: boolean;
}

interface View {
  name: string;
  title: string;
  arrays: string[];
  variable: string;
  label: string;
  unit: string;
  scale: Scale | null;
  categories: Category[];
  shading: (View & { scale: Scale; depth: number }) | null;
  hasMarks: boolean;
  showsEveryValue: boolean;
}

interface MotionFacts {
  pose: Recipe;
  levels: { run: Recipe; check: Recipe }[];
  horizon: number;
  pace: number;
  every: number;
  /** The two states that are drawn, if it has no body. */
  plane: [Quantity, Quantity] | null;
  /** In a sample, these follow each point's x and y. Then comes the count of steps, if any. */
  states: Quantity[];
  /** Each array that maps a state which is not in the plane, and that one's place in `states`. */
  mapped: [string, number][];
  countsSteps: boolean;
  /** The map's horizon, if that is a number of steps. */
  mostSteps: number | null;
  parents: number[];
  handles: string[][];
  isDiscrete: boolean;
  walks: boolean;
  perturbed: Quantity;
  offset: number;
  /** The status of a cell whose motion ends with it. */
  halt: number | null;
  /** Each status in words. */
  events: Record<number, string>;
}

interface Facts {
  system: string;
  axes: [Axis, Axis];
  aspect: number;
  views: View[];
  marks: Mark[];
  times: string | null;
  timeUnit: string;
  stored: {
    window: Bounds;
    shape: Pair;
    arrays: string[];
    isThinned: boolean;
    trust: string;
    isTrusted: boolean;
  };
  values: Quantity[];
  levels: Level[];
  command: string;
  remark: string;
  /** Whether it can be computed only within the stored map, and with that one's values. */
  isConfined: boolean;
  check: string;
  moreDigits: string;
  statuses: Values;
  answers: number[];
  motion: MotionFacts;
  clouds: CloudFacts[];
}

/** All that the address holds. */
interface State {
  window: Bounds;
  at: Pair;
  values: Values;
  view: string;
  level: number;
  /** The twin's offset, or 0 for no twin. */
  twin: number;
  fitsColours: boolean;
  /** Whether the whole map is computed anew, with a cell for each pixel. */
  isSharp: boolean;
}

/** Some cells: their outer edges, and how many columns and rows they have. */
interface Grid {
  window: Bounds;
  shape: Pair;
}

interface Trust {
  words: string;
  isEnough: boolean;
  /** What the view's own range adds to how near a tighter run must be. */
  margins?: number[];
}

interface Job {
  level: number;
  isCheck: boolean;
  values: Values;
  places: Pair[];
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}
