// Runs recipes on the engine. It knows no equation: each step is a function of the module.

const DATA = 2 ** 20;
const STACK = 2 ** 23;
const PAGES = 512;
const RECORDS = 256;

export class Machine {
  /** @param {WebAssembly.Module} engine @param {CloudFacts[]} clouds */
  static async start(engine, clouds) {
    const memory = new WebAssembly.Memory({ initial: PAGES });
    const env = {
      __linear_memory: memory,
      __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, DATA + STACK),
    };
    return new Machine(await WebAssembly.instantiate(engine, { env }), memory, clouds);
  }

  /**
   * @param {WebAssembly.Instance} instance
   * @param {WebAssembly.Memory} memory
   * @param {CloudFacts[]} clouds
   */
  constructor(instance, memory, clouds) {
    this.functions = /** @type {Record<string, (...words: number[]) => number>} */ (
      instance.exports
    );
    this.buffer = memory.buffer;
    this.used = DATA + STACK;
    this.clouds = clouds.map(claimsOf);
  }

  /** @param {number} count */
  reserve(count) {
    this.used += 8 * count;
    return new Float64Array(this.buffer, this.used - 8 * count, count);
  }
}

/** A recipe, with slots of its own. */
export class Run {
  /** @param {Machine} machine @param {Recipe} recipe */
  constructor(machine, recipe) {
    this.machine = machine;
    this.recipe = recipe;
    this.slots = machine.reserve(recipe.size);
    this.records = machine.reserve(roomFor(recipe.steps));
    /** @type {Float64Array[]} What the last segment's first event recorded. */
    this.samples = [];
    for (const [slot, text] of recipe.presets) this.slots[slot] = Number(text);
  }

  /** @param {Values} values */
  give(values) {
    this.slots.set(this.recipe.given.map((name) => values[name]));
  }

  /** The recipe's outputs, for the values that were given. */
  solve() {
    this.follow(this.recipe.steps);
    return this.recipe.outputs.map(([, slot]) => this.slots[slot]);
  }

  /** @param {Step[]} steps */
  follow(steps) {
    const { slots, machine } = this;
    for (const step of steps) {
      if (step.kind === "formulas") {
        machine.functions[step.name](slots.byteOffset);
      } else if (step.kind === "loop") {
        while (slots[step.condition]) this.follow(step.steps);
      } else if (step.kind === "claim") {
        slots[step.slot] = Number(machine.clouds[step.cloud](this.samples));
      } else {
        this.samples = [];
        while (!slots[step.status]) this.advance(step, 2 ** 30, machine.clouds.length > 0);
      }
    }
  }

  /** At most so many steps. @param {Segment} segment @param {number} rounds @param {boolean} keeps */
  advance(segment, rounds, keeps) {
    const { slots, records } = this;
    const drive = this.machine.functions[segment.name];
    const count = drive(slots.byteOffset + 8 * segment.first, records.byteOffset, RECORDS, rounds);
    for (let first = 0; first < count * segment.width; first += segment.width) {
      const event = records[first + segment.columns.event];
      const values = first + segment.columns.values;
      slots[segment.greatest + event] = Math.max(slots[segment.greatest + event], records[values]);
      if (keeps && event === 0) this.samples.push(records.slice(values, first + segment.width));
    }
  }
}

/** A segment may pass its room once, by a record for each trigger.
 * @param {Step[]} steps @returns {number} */
function roomFor(steps) {
  const sizes = steps.map((step) => {
    if (step.kind === "segment") return (RECORDS + step.triggers) * step.width;
    return step.kind === "loop" ? roomFor(step.steps) : 0;
  });
  return Math.max(0, ...sizes);
}

/** Whether some samples move over a chaotic attractor, as `Cloud.holds` says.
 * @param {CloudFacts} cloud @returns {(samples: Float64Array[]) => boolean} */
function claimsOf({ centre, side, multiplier, core, rim, window, fewest }) {
  const factor = BigInt(multiplier);
  const inCore = new Set(core.map(BigInt));
  const inside = new Set([...inCore, ...rim.map(BigInt)]);
  /** @param {Float64Array} state */
  const boxOf = (state) =>
    centre.reduce((key, middle, i) => {
      const place = Math.max(-1e9, Math.min((state[i] - middle) / side[i], 1e9));
      return BigInt.asUintN(
        64,
        key * factor + BigInt(Number.isNaN(place) ? 2e9 : Math.round(place)),
      );
    }, 0n);
  return (samples) => {
    const boxes = samples.slice(0, window).map(boxOf);
    return (
      boxes.filter((box) => inside.has(box)).length >= fewest.inside &&
      boxes.filter((box) => inCore.has(box)).length >= fewest.core &&
      new Set(boxes).size >= fewest.boxes
    );
  };
}
