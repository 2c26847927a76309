// The page's own elements: its buttons and fields, and its keys.
import { allows, withUnit } from "./axes.js";
import { sliding } from "./gestures.js";

/** @import { Explorer } from "./explorer.js" */

const SLIDER = 200; // steps
const NARROW_ROW = 17; // letters, of a slider's label and its number
const SLID_NUMBER = 8; // letters, at most
const NUDGE = 1 / 180; // of the view
const PAN = 0.1;
const ZOOM = 2;
const NOTICE = 5000; // milliseconds

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (element(id));

/** As text, and only if it is new, so that a screen reader says it once.
 * @param {string} id @param {string} words */
export function say(id, words) {
  if (element(id).textContent !== words) element(id).textContent = words;
}

/** Shows all of a number, in the shorter of its two forms.
 * @param {HTMLInputElement} input @param {number} value */
function fill(input, value) {
  const plain = `${value}`.replace("+", "");
  const scientific = value.toExponential().replace("+", "");
  input.value = plain.length <= scientific.length + 1 ? plain : scientific;
  widen(input);
}

/** A field is of text, since Firefox rounds one of numbers to 15 digits.
 * @param {HTMLInputElement} input */
function numberIn({ value }) {
  return value.trim() ? Number(value.replaceAll("−", "-")) : Number.NaN;
}

/** @param {HTMLInputElement} input */
function widen(input) {
  input.style.setProperty("--letters", `${input.value.length}`);
}

/** A slider's ends: a whole turn, or else about the stored value. @param {Quantity} quantity */
function rangeOf({ value, isAngle, isPositive, isNotNegative, isParameter }) {
  const size = Math.abs(value) || 1;
  if (isAngle) return [Math.min(-Math.PI, value), Math.max(Math.PI, value)];
  if (isPositive) return [value / 10, value * 10];
  if (isNotNegative) return [0, 2 * size];
  const reach = isParameter ? size : 2 * Math.max(size, value ? 0 : 2.5);
  return [value - reach, value + reach];
}

/** Returns what shows a value in it. @param {Quantity} quantity @param {(value: number) => void} set */
function addSlider(quantity, set) {
  const template = /** @type {HTMLTemplateElement} */ (element("slider"));
  const row = /** @type {Element} */ (template.content.cloneNode(true));
  const [number, slider] = row.querySelectorAll("input");
  const [low, high] = rangeOf(quantity).map((end) => (quantity.isPositive ? Math.log(end) : end));
  const label = withUnit(quantity.label, quantity.unit);
  const [name, unit] = row.querySelectorAll("span span, small");
  [name.textContent, unit.textContent] = [quantity.label, quantity.unit];
  slider.ariaLabel = label;
  number.name = quantity.name;
  slider.max = `${SLIDER}`;
  let shown = quantity.value;
  const slid = () => {
    const place = low + (slider.valueAsNumber / SLIDER) * (high - low);
    return Number((quantity.isPositive ? Math.exp(place) : place).toPrecision(3));
  };
  const placeThumb = () => {
    const place = quantity.isPositive ? Math.log(shown) : shown;
    slider.valueAsNumber = (SLIDER * (place - low)) / (high - low);
  };
  sliding(slider, { slide: () => set(slid()), undo: placeThumb });
  number.oninput = () => widen(number);
  number.onchange = () => {
    const need = quantity.isPositive ? " above 0" : quantity.isNotNegative ? ", 0 or more" : "";
    const isAllowed = allows(quantity, numberIn(number));
    number.setCustomValidity(isAllowed ? "" : `${quantity.label} must be a number${need}.`);
    if (number.reportValidity()) set(numberIn(number));
  };
  element("sliders").append(row);
  return (/** @type {number} */ value) => {
    shown = value;
    fill(number, value);
    number.setCustomValidity("");
    // With room for any number that sliding gives, or the slider might move from under a finger.
    const letters = `${quantity.label}${quantity.unit}`.length;
    const isWide = letters + Math.max(number.value.length, SLID_NUMBER) > NARROW_ROW;
    slider.parentElement?.classList.toggle("wide", isWide);
    if (slid() !== value) placeThumb();
  };
}

/** For a few seconds. @param {string} words */
export function notify(words) {
  say("notice", words);
  setTimeout(() => element("notice").textContent === words && say("notice", ""), NOTICE);
}

/** @param {string} text */
async function copy(text) {
  const hasCopied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  notify(hasCopied ? "Copied." : "The browser keeps its clipboard closed: copy it by hand.");
}

/** @param {Explorer} explorer @param {Record<string, [string, () => void]>} actions */
function connectKeys(explorer, actions) {
  // What a pointer has used gives up the focus, so that the space bar still plays.
  let isPointing = false;
  const letGo = (/** @type {string} */ selector) => {
    const used = () => /** @type {HTMLElement | null} */ (document.querySelector(selector));
    if (isPointing) setTimeout(() => used()?.blur());
  };
  self.onpointerdown = () => {
    isPointing = true;
  };
  self.onclick = () => letGo(":is(button, summary, [type=checkbox]):focus");
  self.onchange = () => letGo("select:focus");
  self.onkeydown = (event) => {
    const { key, target, shiftKey } = event;
    const isOn = (/** @type {string} */ tags) => target instanceof Element && target.matches(tags);
    isPointing = false;
    const takesKey = key === " " ? "button, summary, [type=checkbox]" : "[type=text]";
    if (event.ctrlKey || event.metaKey || event.altKey || isOn(`select, ${takesKey}`)) return;
    const way = ["ArrowLeft", "ArrowRight", "ArrowDown", "ArrowUp"].indexOf(key);
    const [id] = Object.entries(actions).find(([, [keys]]) => [...keys].includes(key)) ?? [];
    if (way >= 0 && !isOn("[type=range]")) {
      const size = (way % 2 ? 1 : -1) * (shiftKey ? PAN : NUDGE);
      explorer[shiftKey ? "pan" : "nudge"](way < 2 ? [size, 0] : [0, size]);
    } else if (id) element(id).click();
    else return;
    event.preventDefault();
  };
}

/** Returns what makes them show a state. @param {Explorer} explorer */
export function connectControls(explorer) {
  const { facts, player } = explorer;
  const { perturbed, offset } = facts.motion;
  const twin = () => {
    const typed = numberIn(field("offset"));
    return typed && Number.isFinite(typed) ? typed : offset;
  };

  /** @type {Record<string, [string, () => void]>} Each button's key, and what it does. */
  const actions = {
    play: [" ", () => explorer.play(!player.isPlaying)],
    again: ["r", () => player.release()],
    back: [",", () => player.step(-1)],
    on: [".", () => player.step(1)],
    closer: ["+=", () => explorer.zoom(ZOOM)],
    further: ["-", () => explorer.zoom(1 / ZOOM)],
    home: ["h", () => explorer.goHome()],
    copy: ["c", () => copy(element("command").textContent ?? "")],
    link: ["l", () => copy(explorer.address)],
    save: ["s", () => explorer.save()],
    reset: ["0", () => explorer.resetValues()],
    twin: ["t", () => explorer.change({ twin: explorer.state.twin ? 0 : twin() })],
  };
  for (const [id, [keys, act]] of Object.entries(actions)) {
    element(id).title = `${element(id).ariaLabel ?? ""} (${keys[0].trim() || "space"})`.trim();
    element(id).onclick = () => {
      act();
      explorer.redraw();
    };
  }
  connectKeys(explorer, actions);

  element("view").append(...facts.views.map(({ title, name }) => new Option(title, name)));
  element("view").hidden = facts.views.length < 2;
  element("tightness").hidden = facts.levels.length < 2;
  element("link").hidden = location.protocol === "about:";
  say("offset-label", withUnit(`Δ${perturbed.label}`, perturbed.unit));
  fill(field("offset"), offset);
  say("remark", facts.remark);
  field("offset").oninput = () => widen(field("offset"));
  field("offset").onchange = () => explorer.change({ twin: twin() });
  field("view").onchange = () => explorer.change({ view: field("view").value });
  field("tight").onchange = () => explorer.change({ level: Number(field("tight").checked) });
  field("fit").onchange = () => explorer.change({ fitsColours: field("fit").checked });
  field("sharp").onchange = () => explorer.change({ isSharp: field("sharp").checked });
  field("speed").onchange = () => {
    player.speed = Number(field("speed").value);
  };
  const sliders = facts.values.map((each) =>
    addSlider(each, (x) => explorer.set({ [each.name]: x })),
  );

  return (/** @type {State} */ state) => {
    facts.values.forEach(({ name }, i) => {
      sliders[i](state.values[name]);
    });
    field("view").value = state.view;
    field("tight").checked = state.level > 0;
    field("fit").checked = state.fitsColours;
    field("sharp").checked = state.isSharp;
    field("twin").checked = state.twin !== 0;
    if (state.twin) fill(field("offset"), state.twin);
  };
}
