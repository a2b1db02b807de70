// The exact drawables at a click, read from the trace.

import { getJson, Latest } from "./api.js";
import { button, el, swatch } from "./dom.js";
import { duration, grouped } from "./format.js";
import { part } from "./spans.js";

/** @import { Scene } from "./draw/scene.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Spot } from "./pointer.js" */

/**
 * @typedef {object} Drawable
 * @property {number} category
 * @property {"state" | "event" | "arrow" | "composite"} kind
 * @property {[number, number]} times For an arrow, those of its tail and its head.
 * @property {[number | null, number | null]} rows
 * @property {[string, string][]} info
 * @property {Drawable & {members: Drawable[], count: number}} [composite]
 */

/**
 * @param {Pane} pane
 * @param {Scene} scene
 * @param {Drawable} drawable
 * @param {boolean} open
 * @returns {HTMLElement}
 */
function describe(pane, scene, { category: index, kind, times, rows, info, composite }, open) {
  const category = scene.layout.category(index);
  const [from, to] = rows.map((row) => (row === null ? "?" : scene.layout.rows[row].name));
  const [start, end] = times.map((time) => el("span", { title: `${time} s` }, `${time.toFixed(9)} s`));
  const facts = {
    state: [["row", from], ["start", start], ["end", end]],
    composite: [["start", start], ["end", end]],
    event: [["row", from], ["time", start]],
    arrow: [["from row", from], ["sent", start], ["to row", to], ["received", end]],
  }[kind];
  const length = kind === "event" ? "event" : duration(times[1] - times[0]);
  const list = [...facts, ...info].flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, value)]);
  const summary = el("summary", {}, swatch(scene.colors.of(category)), el("span", {}, category.name), el("i", {}, length));
  const details = el("details", { open }, summary, el("dl", {}, ...list));
  /** @type {[number, number]} */
  const range = [Math.min(...times), Math.max(...times)];
  if (range[1] > range[0]) {
    const zoom = button("Zoom to it", "Fill the view with it", () => pane.show({ time: part(range, [-0.05, 1.05]) }));
    const select = button("Statistics", "Select its time", () => pane.store.set({ range }));
    details.append(el("p", {}, zoom, " ", select));
  }
  if (composite) {
    const { members, count } = composite;
    const whole = describe(pane, scene, composite, true);
    const heading = members.length < count ? `The first ${members.length} of ${grouped(count)} members` : "Members";
    whole.append(el("h3", {}, heading), ...members.map((member) => describe(pane, scene, member, false)));
    details.append(el("h3", {}, "Part of the composite"), whole);
  }
  return details;
}

/**
 * @param {HTMLElement} section
 * @returns {(pane: Pane, spot: Spot) => void}
 */
export function mountDetails(section) {
  /** @param {...HTMLElement} nodes */
  const show = (...nodes) => section.replaceChildren(el("h2", {}, "Details"), el("div", { className: "scroll" }, ...nodes));
  /** @param {string} text */
  const say = (text) => show(el("p", { className: "hint" }, text));
  const request = new Latest(say);
  say("Click a state, an arrow or an event. Scroll to zoom, drag to pan, and shift-drag for statistics.");
  return (pane, { scene, mark, ...spot }) =>
    request.run(async (signal) => {
      const { layout, colors, state } = scene;
      const { row = 0, time } = mark ?? spot;
      /** @type {Drawable[]} */
      const all = await getJson("drawables", { ...layout.query, row, time }, signal);
      const found = all.filter(({ kind, category, times }) =>
        mark ? category === mark.category.index && times[1] === mark.toTime : kind === "state",
      );
      const drawn = found.findLast(
        ({ category }, n) => (!state.depth || n < state.depth) && colors.shows(layout.category(category)),
      );
      if (found.length) show(...found.map((one) => describe(pane, scene, one, Boolean(mark) || one === drawn)));
      else say(`No state is on ${layout.rows[row].name} at ${time.toFixed(9)} s.`);
      section.querySelector("details[open]")?.scrollIntoView({ block: "nearest" });
    });
}
