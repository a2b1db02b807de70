// The metric tree, the call tree and the threshold, which choose a view.

import { button, el } from "../dom.js";
import { amount } from "./data.js";
import { Tree } from "./tree.js";

/** @import { Store } from "../store.js" */
/** @import { Choice, Forest, Profile } from "./data.js" */
/** @import { Entries } from "./tree.js" */

/**
 * Marks each node that has a marked one below it.
 * @param {Forest} forest
 * @param {Uint8Array} below
 * @param {(node: number) => boolean} isMarked
 */
function markAbove({ parents }, below, isMarked) {
  for (let node = parents.length - 1; node >= 0; node--) {
    if (parents[node] >= 0 && (below[node] || isMarked(node))) below[parents[node]] = 1;
  }
  return below;
}

/**
 * @param {Forest} forest
 * @param {Record<"total" | "self", {whole: Float64Array, q: Float64Array}>} spreads
 * @param {{own: boolean, threshold: number}} choice
 * @param {Uint8Array} variesBelow What is known of that beside the tree.
 * @returns {Omit<Entries, "name" | "show">}
 */
function entriesOf(forest, { total, self }, { own, threshold }, variesBelow) {
  const { whole, q } = own ? self : total;
  const varies = (/** @type {number} */ node) => q[node] >= threshold;
  const hasValues = (/** @type {number} */ node) => total.q[node] >= 0 || self.q[node] >= 0;
  const hasBelow = markAbove(forest, new Uint8Array(q.length), hasValues);
  return {
    total: total.whole,
    self: self.whole,
    q,
    varies,
    variesBelow: markAbove(forest, variesBelow, varies),
    isZero: (node) => !hasValues(node) && !hasBelow[node],
    share: (node) => Math.max(0, Math.min(1, whole[node] / total.whole[forest.parents[node] < 0 ? node : forest.parents[node]] || 0)),
  };
}

/**
 * @param {Profile} profile
 * @param {Store<Choice>} choice
 */
export function chooser(profile, choice) {
  const { calls, submetrics, head: { metrics } } = profile;
  const metricTree = new Tree("Metrics", { forest: submetrics, own: false },
    (metric) => choice.set({ metric }), (metricOwn) => choice.set({ metricOwn }));
  const callTree = new Tree("Calls", { forest: calls, key: "total", own: choice.state.own },
    (path) => choice.set({ path }), (own) => choice.set({ own }));

  const next = () => {
    const { q, saving } = profile.spreads(choice.state);
    const varying = [...q.keys()].filter((path) => path > 0 && q[path] >= choice.state.threshold);
    const order = varying.sort((a, b) => saving[b] - saving[a] || b - a);
    choice.set({ path: order[(order.indexOf(choice.state.path) + 1) % order.length] ?? choice.state.path });
  };
  // The slider is logarithmic, and its left end is 0.
  const slider = el("input", { type: "range", min: "-3.1", max: "0.5", step: "0.1", ariaLabel: "Threshold" });
  slider.value = String(Math.max(-3.1, Math.log10(choice.state.threshold)));
  slider.oninput = () => choice.set({ threshold: slider.valueAsNumber < -3.05 ? 0 : Number((10 ** slider.valueAsNumber).toPrecision(2)) });
  const summary = el("output", { title: "~ marks a view that varies this much across the ranks, and * one with such a view below" });

  /** @param {Choice} view */
  const metricEntries = (view) => {
    const [total, self] = [false, true].map((metricOwn) => {
      const all = metrics.map((_, metric) => profile.spread({ ...view, metric, metricOwn, path: 0, own: false }));
      return { whole: Float64Array.from(all, ({ whole }) => whole), q: Float64Array.from(all, ({ q, isZero }) => (isZero ? -1 : q)) };
    });
    const below = Uint8Array.from(metrics, (_, metric) => Number(profile.variesBelow({ ...view, metric })));
    return entriesOf(submetrics, { total, self }, { ...view, own: view.metricOwn }, below);
  };
  const update = () => {
    const view = choice.state;
    const show = (/** @type {number} */ value, /** @type {number} */ metric) => amount(value, metrics[metric].unit);
    metricTree.update({ ...metricEntries(view), name: (metric) => metrics[metric].name, show }, view.metric);
    const [total, self] = [false, true].map((own) => profile.spreads({ ...view, own }));
    const entries = entriesOf(calls, { total, self }, view, new Uint8Array(total.q.length));
    callTree.update({ ...entries, name: (path) => profile.name(path), show: (value) => show(value, view.metric) }, view.path);
    const [varying, all] = [view.threshold, 0].map((least) => entries.q.subarray(1).reduce((count, q) => count + Number(q >= least), 0));
    summary.value = `q ≥ ${view.threshold}: ${varying} of ${all} vary`;
  };
  choice.watch(["metric", "metricOwn", "path", "own", "threshold"], update);
  update();
  const bar = el("header", {}, slider, summary, button("Next ~", "Go through the varying paths, by what balancing could save", next));
  return el("section", { className: "chooser" }, bar, metricTree.element, callTree.element);
}
