// The metric tree, the call tree and the threshold, which choose a view.

import { button, el } from "../dom.js";
import { amount } from "./data.js";
import { Tree } from "./tree.js";

/** @import { Store } from "../store.js" */
/** @import { Choice, Profile } from "./data.js" */
/** @import { Entry } from "./tree.js" */

/**
 * @param {(number | null)[]} parents Each comes before its children.
 * @param {(node: number) => Omit<Entry, "share">} describe
 * @param {boolean} own
 * @returns {Entry[]}
 */
function entriesOf(parents, describe, own) {
  const entries = parents.map((_, node) => ({ ...describe(node), share: 0 }));
  for (let node = entries.length - 1; node >= 0; node--) {
    const entry = entries[node];
    const parent = entries[parents[node] ?? node];
    entry.share = Math.max(0, Math.min(1, (own ? entry.self : entry.total) / parent.total || 0));
    if (parent === entry) continue;
    parent.variesBelow ||= entry.varies || entry.variesBelow;
    parent.isZero &&= entry.isZero;
  }
  return entries;
}

/**
 * @param {Profile} profile
 * @param {Store<Choice>} choice
 */
export function chooser(profile, choice) {
  const { metrics, paths } = profile.head;
  const callers = paths.map(([, parent], path) => (path ? parent : null));
  const parents = metrics.map(({ parent }) => parent);
  const metricTree = new Tree("Metrics", { parents, children: profile.submetrics, own: false },
    (metric) => choice.set({ metric }), (metricOwn) => choice.set({ metricOwn }));
  const callTree = new Tree("Calls", { parents: callers, children: profile.calls, key: "total", own: choice.state.own },
    (path) => choice.set({ path }), (own) => choice.set({ own }));

  /** @param {Choice} view */
  const varying = (view) => [...paths.keys()].filter((path) => path > 0 && profile.varies({ ...view, path }));
  const next = () => {
    const savings = varying(choice.state).reverse().map((path) => {
      const { max, mean } = profile.spread({ ...choice.state, path });
      return { path, saving: max - mean };
    });
    const order = savings.sort((a, b) => b.saving - a.saving).map(({ path }) => path);
    choice.set({ path: order[(order.indexOf(choice.state.path) + 1) % order.length] ?? choice.state.path });
  };
  // The slider is logarithmic, and its left end is 0.
  const slider = el("input", { type: "range", min: "-3.1", max: "0.5", step: "0.1", ariaLabel: "Threshold" });
  slider.value = String(Math.max(-3.1, Math.log10(choice.state.threshold)));
  slider.oninput = () => choice.set({ threshold: slider.valueAsNumber < -3.05 ? 0 : Number((10 ** slider.valueAsNumber).toPrecision(2)) });
  const summary = el("output", { title: "~ marks a view that varies this much across the ranks, and * one with such a view below" });

  /**
   * @param {string} name
   * @param {Choice} view
   * @param {"own" | "metricOwn"} mode
   */
  const describe = (name, view, mode) => {
    const [total, self] = [false, true].map((own) => profile.spread({ ...view, [mode]: own }));
    const show = (/** @type {number} */ value) => amount(value, metrics[view.metric].unit);
    const marks = { isZero: total.isZero && self.isZero, varies: profile.varies(view), variesBelow: false };
    return { name, total: total.whole, self: self.whole, q: profile.spread(view).q, show, ...marks };
  };
  const update = () => {
    const view = choice.state;
    const ofMetric = (/** @type {number} */ metric) => ({
      ...describe(metrics[metric].name, { ...view, metric, path: 0, own: false }, "metricOwn"),
      variesBelow: paths.some((_, path) => path > 0 && profile.varies({ ...view, metric, path })),
    });
    metricTree.update(entriesOf(parents, ofMetric, view.metricOwn), view.metric);
    callTree.update(entriesOf(callers, (path) => describe(paths[path][0], { ...view, path }, "own"), view.own), view.path);
    summary.value = `q ≥ ${view.threshold}: ${varying(view).length} of ${varying({ ...view, threshold: 0 }).length} vary`;
  };
  choice.watch(["metric", "metricOwn", "path", "own", "threshold"], update);
  update();
  const bar = el("header", {}, slider, summary, button("Next ~", "Go through the varying paths, by what balancing could save", next));
  return el("section", { className: "chooser" }, bar, metricTree.element, callTree.element);
}
