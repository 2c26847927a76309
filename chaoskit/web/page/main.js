// Unpacks what the page carries, and starts.
import { stateOf } from "./address.js";
import { element, notify, say } from "./controls.js";
import { Explorer } from "./explorer.js";
import { Machine } from "./machine.js";
import { Pool } from "./pool.js";

/** @param {string} id */
function unpacked(id) {
  const bytes = Uint8Array.from(atob(element(id).textContent ?? ""), (x) => x.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function start() {
  /** @type {Facts} */
  const facts = await unpacked("facts").json();
  const cells = new Float64Array(await unpacked("cells").arrayBuffer());
  const engine = await WebAssembly.compile(await unpacked("engine").arrayBuffer());
  const pool = new Pool(element("worker").textContent ?? "", engine, facts);
  const explorer = new Explorer(facts, cells, await Machine.start(engine, facts.clouds), pool);
  const follow = () => {
    const { state, refused } = stateOf(facts, location.hash);
    if (refused.length) notify(`In the address, ${refused.join(", ")} could not be used.`);
    explorer.change(state);
  };
  self.onhashchange = follow;
  follow();
  explorer.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}

/** Until now they took no input, because starting would have overwritten it. */
function enableControls() {
  for (const part of document.querySelectorAll("[inert]")) part.removeAttribute("inert");
}

self.onunhandledrejection = ({ reason }) => say("trust", `The page has stopped: ${reason}`);
start().finally(enableControls);
