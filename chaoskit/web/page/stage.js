// Draws the motion: a body with the trail of its tip, or else a point in the plane of two states.
import { clamp } from "./axes.js";
import { colour, drawAxis, em, penFor, plotIn } from "./figure.js";

/** @import { Pen } from "./figure.js" */
/** @import { Player } from "./player.js" */

const TURN = 2 * Math.PI;
const TRAILS = { body: 1.5, point: 20 }; // seconds of play
const PIECES = 48; // of a trail, each of one strength
const GHOST = 0.35; // the opacity of the pose that the map has
const GRIP = 2.4; // letters

/** @param {number} angle @param {number} middle */
export const nearestTurn = (angle, middle) => angle - TURN * Math.round((angle - middle) / TURN);

export class Stage {
  /** @param {HTMLCanvasElement} canvas @param {Facts} facts @param {Player} player */
  constructor(canvas, facts, player) {
    this.canvas = canvas;
    this.facts = facts.motion;
    this.axes = facts.axes;
    this.player = player;
    this.count = this.facts.parents.length;
    /** @type {Quantity[] | null} */
    this.plane = this.facts.plane;
    /** Those of a sample that are drawn: an x and a y for each point. */
    this.columns = Array.from({ length: 2 * this.count }, (_, column) => column);
    this.handles = this.facts.handles;
    this.trail = TRAILS[this.facts.plane ? "point" : "body"] * player.perSecond;
    this.box = { x: 0, y: 0, width: 1, height: 1 };
    /** @type {Bounds} */
    this.bounds = [
      [0, 1],
      [0, 1],
    ];
    /** While it is, the picture keeps its scale. */
    this.isHeld = false;
  }

  /** A plane gets the state that this view maps. @param {View} view */
  show(view) {
    const { plane, handles, mapped, states } = this.facts;
    if (!plane) return;
    const index = new Map(mapped).get(view.variable);
    if (index === undefined) {
      this.plane = plane;
      this.columns = [0, 1];
      this.handles = handles;
    } else {
      const { name } = states[index];
      this.plane = [plane[0], states[index]];
      this.columns = [0, 2 + index];
      this.handles = [[handles[0][0], Object.hasOwn(this.player.values, name) ? name : ""]];
    }
  }

  /** @returns {ArrayLike<number>} */
  get now() {
    const { player } = this;
    return player.own.at(player.index) ?? player.pose(player.values);
  }

  /** The start values that would give the pose that is drawn now. @returns {Values} */
  get posing() {
    const { now, player } = this;
    const quantities = this.plane ?? this.facts.states;
    const entries = quantities.map(({ name, isAngle }, i) => {
      const value = now[this.plane ? this.columns[i] : 2 * this.count + i];
      return { name, value: Number((isAngle ? nearestTurn(value, 0) : value).toPrecision(5)) };
    });
    const settable = entries.filter(
      ({ name }) => name !== "t" && Object.hasOwn(player.values, name),
    );
    return Object.fromEntries(settable.map(({ name, value }) => [name, value]));
  }

  /** Moves the picture so that a point is drawn where `before` was.
   * @param {number} point @param {Pair} before */
  keepInPlace(point, before) {
    this.placeOf(this.now, point).forEach((place, i) => {
      const [low, high] = this.bounds[i];
      this.bounds[i] = [low + place - before[i], high + place - before[i]];
    });
  }

  /** What a difference between two runs is measured against. @returns {Pair} */
  get size() {
    const [x, y] = this.bounds.map(([low, high]) => high - low);
    return this.facts.plane ? [x, y] : [Math.min(x, y) / 2, Math.min(x, y) / 2];
  }

  /** @param {ArrayLike<number>} sample @param {number} point @returns {Pair} */
  placeOf(sample, point) {
    const [x, y] = [0, 1].map((i) => {
      const value = point < 0 ? 0 : sample[this.columns[2 * point + i]];
      const [low, high] = this.bounds[i];
      return this.plane?.[i].isAngle ? nearestTurn(value, (low + high) / 2) : value;
    });
    return [x, y];
  }

  /** @param {ArrayLike<number>} sample @param {number} point @returns {Pair} */
  pixelOf(sample, point) {
    const { x, y, width, height } = this.box;
    const [across, up] = this.placeOf(sample, point).map(
      (value, i) => (value - this.bounds[i][0]) / (this.bounds[i][1] - this.bounds[i][0]),
    );
    return [x + clamp(across, -9, 9) * width, y + clamp(1 - up, -9, 9) * height];
  }

  /** The point that can be dragged from this pixel. @param {Pair} pixel */
  gripAt([x, y]) {
    const sample = this.now;
    const gaps = this.handles.map((names, point) => {
      const [across, down] = this.pixelOf(sample, point);
      return names.some(Boolean) ? Math.hypot(across - x, down - y) : Number.POSITIVE_INFINITY;
    });
    return Math.min(...gaps) < GRIP * em() ? gaps.indexOf(Math.min(...gaps)) : undefined;
  }

  /** The start values that bring a point nearest to this pixel.
   * @param {number} point @param {Pair} pixel @returns {Values} */
  dragged(point, [x, y]) {
    const { box, bounds, player } = this;
    const names = this.handles[point];
    if (names.length === 2) {
      const shares = [(x - box.x) / box.width, 1 - (y - box.y) / box.height];
      const place = bounds.map(([low, high], i) => low + clamp(shares[i], 0, 1) * (high - low));
      return Object.fromEntries(names.flatMap((name, i) => (name ? [[name, place[i]]] : [])));
    }
    /** @param {number} angle */
    const gap = (angle) => {
      const [across, down] = this.pixelOf(
        player.pose({ ...player.values, [names[0]]: angle }),
        point,
      );
      return Math.hypot(across - x, down - y);
    };
    let best = 0;
    for (let step = TURN / 16; step > 1e-4; step /= 8) {
      const tried = Array.from({ length: 17 }, (_, n) => best + (n - 8) * step);
      const gaps = tried.map(gap);
      best = tried[gaps.indexOf(Math.min(...gaps))] ?? best;
    }
    return { [names[0]]: Number(nearestTurn(best, 0).toFixed(4)) };
  }

  draw() {
    const { player } = this;
    const pen = penFor(this.canvas);
    const pose = player.pose(player.values);
    const masses = pose.slice(player.width);
    if (this.plane) this.framePlane(pen, this.plane, pose);
    else this.frameBody(pen, this.now);
    const { x, y, width, height } = this.box;
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width, height);
    pen.clip();
    if (!player.position && !player.isPlaying) {
      pen.setLineDash([0, 0.45 * em()]);
      pen.strokeStyle = pen.fillStyle = colour("dim");
      pen.lineWidth = 0.14 * em();
      this.trace(pen, player.own.between(0, Math.min(player.preview, player.halt)));
      pen.setLineDash([]);
    }
    const mapped = player.index > player.horizon && player.own.at(player.horizon);
    if (mapped) {
      pen.globalAlpha = GHOST;
      this.drawBody(pen, mapped, masses, colour("ink"));
      pen.globalAlpha = 1;
    }
    const tracks = player.offset ? [player.twin, player.own] : [player.own];
    for (const track of tracks) {
      const hue = colour(track === player.own ? "own" : "twin");
      this.drawTrail(pen, track.between(player.index - this.trail, player.index), hue);
      this.drawBody(pen, track.at(player.index) ?? pose, masses, hue);
    }
    pen.restore();
  }

  /** With room to turn any way, and following it if it walks.
   * @param {Pen} pen @param {ArrayLike<number>} now */
  frameBody(pen, now) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { parents, walks } = this.facts;
    const { own, index, preview } = this.player;
    /** @param {ArrayLike<number>} sample @param {number} point @returns {number} */
    const reach = (sample, point) => {
      if (point < 0 || parents[point] === point) return 0;
      const [[x, y], [a, b]] = [point, parents[point]].map((n) => this.placeOf(sample, n));
      return Math.hypot(x - a, y - b) + reach(sample, parents[point]);
    };
    const seen = [now, ...own.between(0, Math.max(index, preview)).filter((_, n) => n % 40 === 0)];
    const reaches = seen.flatMap((sample) => parents.map((_, point) => reach(sample, point)));
    const half = (walks ? 0.9 : 1.12) * Math.max(...reaches.filter(Number.isFinite)) || 1;
    const [x, y] = walks ? [now[2 * this.count - 2], 0.5 * half] : [0, 0];
    const unit = half / Math.min(width, height);
    this.box = { x: 0, y: 0, width, height };
    if (!this.isHeld) {
      this.bounds = [
        [x - unit * width, x + unit * width],
        [y - unit * height, y + unit * height],
      ];
    }
    if (!walks) return;
    const ground = this.pixelOf([0, 0], 0)[1];
    pen.fillStyle = colour("faint");
    pen.fillRect(0, ground, width, 2);
    const [apart, [low, high]] = [2 ** Math.round(Math.log2(half / 4)), this.bounds[0]];
    for (let mark = Math.ceil(low / apart) * apart; mark < high; mark += apart) {
      pen.fillRect(this.pixelOf([mark, 0], 0)[0], ground, 2, 0.6 * em());
    }
  }

  /** Round the map's own range, and all the way that has been seen.
   * @param {Pen} pen @param {Quantity[]} plane @param {number[]} pose */
  framePlane(pen, plane, pose) {
    const { own, index, preview, halt, time } = this.player;
    const seen = [pose, ...own.between(0, Math.min(Math.max(index, preview), halt))];
    this.box = plotIn(
      this.canvas,
      clamp(this.canvas.clientHeight / this.canvas.clientWidth, 0.6, 1),
      1,
    );
    plane.forEach((state, i) => {
      const axis = this.axes.find(({ name, list }) => name === state.name && !list);
      const column = this.columns[i];
      let [low, high] = axis?.home ?? [pose[column], pose[column]];
      for (const { [column]: value } of seen) {
        if (value < low && value > -1e300) low = value;
        if (value > high && value < 1e300) high = value;
      }
      const margin = 0.06 * (high - low || Math.abs(low) || 1) + 1e-9 * Math.abs(low);
      const lately = (preview + 1) * this.facts.every;
      /** @type {Pair} */
      let span = low <= high ? [low - margin, high + margin] : [-1, 1];
      if (state.isAngle && high - low > Math.PI) span = wholeTurn(axis);
      if (state.name === "t")
        span = [Math.max(0, time - lately), Math.max(time, lately) + lately / 20];
      if (!this.isHeld) this.bounds[i] = span;
      drawAxis(pen, this.box, i ? "left" : "bottom", { ...state, isLog: false }, this.bounds[i]);
    });
    pen.strokeStyle = colour("faint");
    pen.lineWidth = 1;
    pen.strokeRect(this.box.x, this.box.y, this.box.width, this.box.height);
  }

  /** The tip's path, broken where an angle comes round. @param {Pen} pen @param {Float64Array[]} samples */
  trace(pen, samples) {
    const { width, height } = this.box;
    let [a, b] = [Number.NaN, Number.NaN];
    pen.beginPath();
    for (const sample of samples) {
      const [x, y] = this.pixelOf(sample, this.count - 1);
      if (this.facts.isDiscrete)
        pen.roundRect(x - em() / 6, y - em() / 6, em() / 3, em() / 3, em());
      else if (Math.abs(x - a) < width / 2 && Math.abs(y - b) < height / 2) pen.lineTo(x, y);
      else pen.moveTo(x, y);
      [a, b] = [x, y];
    }
    if (this.facts.isDiscrete) pen.fill();
    else pen.stroke();
  }

  /** @param {Pen} pen @param {Float64Array[]} samples @param {string} hue */
  drawTrail(pen, samples, hue) {
    const length = Math.ceil(this.trail / PIECES);
    pen.save();
    pen.lineCap = "butt";
    pen.strokeStyle = pen.fillStyle = hue;
    for (let age = 0, end = samples.length; end > 1; age++, end -= length) {
      const youth = Math.max(0, 1 - age / PIECES);
      pen.globalAlpha = youth ** 1.3;
      pen.lineWidth = em() * (0.05 + 0.15 * youth);
      this.trace(pen, samples.slice(Math.max(0, end - length - 1), end));
    }
    pen.restore();
  }

  /** Point masses are bobs on wires, and anything else is rods with pins.
   * @param {Pen} pen @param {ArrayLike<number>} sample @param {number[]} masses @param {string} hue */
  drawBody(pen, sample, masses, hue) {
    const { parents, plane, walks } = this.facts;
    const unit =
      Math.min(this.box.width, this.box.height) / 26 / Math.max(1, this.count / 2.5) ** 0.5;
    const isRods = !plane && !masses.length;
    /** @param {number} point @param {number} radius @param {string} fill */
    const dot = (point, radius, fill) => {
      pen.beginPath();
      pen.arc(...this.pixelOf(sample, point), radius, 0, TURN);
      pen.fillStyle = fill;
      pen.fill();
    };
    pen.beginPath();
    parents.forEach((parent, point) => {
      if (plane) return;
      pen.moveTo(...this.pixelOf(sample, parent));
      pen.lineTo(...this.pixelOf(sample, point));
    });
    pen.strokeStyle = isRods ? hue : colour("dim");
    pen.lineWidth = unit * (isRods ? 0.7 : 0.14);
    pen.stroke();
    if (!plane && !walks) dot(-1, 0.22 * unit, colour(isRods ? "paper" : "ink"));
    for (let point = 0; point < this.count; point++) {
      const share = plane ? 0.06 : Math.max(masses[point] / Math.max(...masses), 0.02);
      if (isRods) dot(point, 0.16 * unit, colour("paper"));
      else dot(point, unit * Math.cbrt(share), hue);
    }
  }
}

/** A whole turn, about the middle of the map's axis. @param {Axis | undefined} axis @returns {Pair} */
function wholeTurn(axis) {
  const middle = axis ? (axis.home[0] + axis.home[1]) / 2 : 0;
  return [middle - Math.PI, middle + Math.PI];
}
