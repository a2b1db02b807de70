// A profile and its mesh, as src/view/profile/payload.rs packs them.

import { duration, significant } from "../format.js";

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {number | null} parent
 * @property {string} unit
 * @property {"sum" | "min" | "max"} fold
 * @property {number[]} total By path, the number of a row; row 0 is all zeros.
 * @property {number[]} own
 */

/**
 * @typedef {object} Part The cells of one rank.
 * @property {number | null} column Its place among the ranks.
 * @property {number[]} centre
 * @property {number} triangles How many it has.
 */

/** @typedef {{azimuth: number, elevation: number, explode: number}} Camera */

/**
 * What is shown.
 * @typedef {object} Choice
 * @property {number} metric
 * @property {boolean} metricOwn Without the metric's children.
 * @property {number} path
 * @property {boolean} own Without what the path calls.
 * @property {number} threshold
 * @property {string} per What a severity is divided by for its colour: rank, element or area.
 * @property {string} colors
 */

/**
 * @typedef {object} Head
 * @property {string} name
 * @property {string} noun "rank" or "host".
 * @property {{name: string, host?: string}[]} ranks
 * @property {[string, number][]} paths Each one's name and parent. The first holds all others.
 * @property {Metric[]} metrics
 * @property {number} rows
 * @property {Record<string, number[][]>} colorMaps
 * @property {Choice} start
 * @property {{points: number, parts: Part[], sizes: [number, number][], camera: Camera} | null} mesh
 */

/** @typedef {{whole: number, mean: number, max: number, q: number, isZero: boolean}} Spread */

/**
 * @param {ArrayLike<number> & Iterable<number>} values
 * @param {Metric["fold"]} fold
 * @returns {Spread}
 */
function spreadOf(values, fold) {
  let [sum, squares, max, least] = [0, 0, -Infinity, Infinity];
  for (const value of values) {
    sum += value;
    max = Math.max(max, value);
    if (value !== 0) least = Math.min(least, value);
  }
  const [mean, isZero] = [sum / values.length, least === Infinity];
  for (const value of values) squares += (value - mean) ** 2;
  const whole = isZero ? 0 : { sum, min: least, max }[fold];
  return { whole, mean, max, isZero, q: mean ? Math.sqrt(squares / values.length) / Math.abs(mean) : 0 };
}

/** @param {(number | null)[]} parents */
function childrenOf(parents) {
  const children = parents.map(() => /** @type {number[]} */ ([]));
  parents.forEach((parent, at) => parent !== null && parent !== at && children[parent].push(at));
  return children;
}

export class Profile {
  /** @type {Map<string, Spread>} */
  #spreads = new Map();
  #values;

  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    /** @type {Head} */
    this.head = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
    const { rows, ranks, mesh, paths, metrics } = this.head;
    this.#values = new Float64Array(buffer, 4 + length, rows * ranks.length);
    this.points = new Float32Array(buffer, 4 + length + this.#values.byteLength, 3 * (mesh?.points ?? 0));
    this.triangles = new Uint32Array(buffer, this.points.byteOffset + this.points.byteLength);
    this.calls = childrenOf(paths.map(([, parent]) => parent));
    this.submetrics = childrenOf(metrics.map(({ parent }) => parent));
  }

  /**
   * The row of a view, and then those that are taken from it.
   * @param {Choice} view
   */
  #rows({ metric, metricOwn, path, own }) {
    const parts = [metric, ...(metricOwn ? this.submetrics[metric] : [])];
    return parts.map((at) => this.head.metrics[at][own ? "own" : "total"][path]);
  }

  /**
   * A view's value for each rank.
   * @param {Choice} view
   */
  values(view) {
    const count = this.head.ranks.length;
    const [all, ...parts] = this.#rows(view).map((row) => this.#values.subarray(row * count, (row + 1) * count));
    const rest = (/** @type {number} */ value, /** @type {number} */ rank) => {
      const left = parts.reduce((left, part) => left - part[rank], value);
      return Math.abs(left) > Math.abs(value) * 1e-12 ? left : 0;
    };
    return parts.length ? all.map(rest) : all;
  }

  /** @param {Choice} view */
  spread(view) {
    const { fold } = this.head.metrics[view.metric];
    const key = `${fold} ${this.#rows(view)}`;
    const spread = this.#spreads.get(key) ?? spreadOf(this.values(view), fold);
    this.#spreads.set(key, spread);
    return spread;
  }

  /** @param {Choice} view */
  varies(view) {
    const { isZero, q } = this.spread(view);
    return !isZero && q >= view.threshold;
  }

  /** @param {Choice} view */
  title({ metric, metricOwn, path, own }) {
    const names = [];
    let at = path;
    for (; at > 0 && names.join("/").length < 50; at = this.head.paths[at][1]) names.unshift(this.head.paths[at][0]);
    if (at > 0) names.unshift("…");
    const name = this.head.metrics[metric].name + (metricOwn && this.submetrics[metric].length ? " (self)" : "");
    return `${own ? "self " : ""}${name} of ${names.join("/") || this.head.paths[0][0]}`;
  }
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function amount(value, unit = "") {
  if (!Number.isFinite(value)) return "";
  if (unit === "s") return duration(value);
  const size = Math.abs(value);
  const plain = size >= 1e4 && size < 1e7 ? value.toFixed(0) : significant(value);
  return `${size >= 1e7 || (size && size < 1e-3) ? value.toExponential(3) : plain} ${unit}`.trim();
}
