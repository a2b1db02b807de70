// A view as the server streams it (docs/viewer.md), decoded row by row.

import { get } from "./api.js";
import { asRanges, at, shareOf } from "./spans.js";

/** @import { Layout } from "./model.js" */
/** @import { Span } from "./state.js" */

/** @typedef {Uint32Array | Float64Array} Pixels Call paths, or a counter's values with NaN for none. */

const HEAD = 5;
const VALUES = 1;

/**
 * @param {Uint8Array} bytes
 * @param {number} width
 */
function decodePaths(bytes, width) {
  const paths = new Uint32Array(width);
  let next = 0;
  const number = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[next++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  };
  for (let x = 0; next < bytes.length; ) {
    const token = number();
    if (token & 1) paths.fill(token / 2, x, (x += number() + 2));
    else paths[x++] = token / 2;
  }
  return paths;
}

export class Sample {
  /** @type {Pixels[]} Those that have arrived, in the order of `rows`. */
  pixels = [];

  /**
   * @param {Layout} layout
   * @param {Span} time
   * @param {number} width
   * @param {number[]} rows Ascending.
   * @param {{exact?: boolean, depth?: number}} pick
   */
  constructor(layout, time, width, rows, pick = {}) {
    this.time = time;
    this.width = width;
    this.rows = rows;
    this.query = { ...layout.query, from: time[0], to: time[1], width, ...pick, rows: asRanges(rows) };
    this.key = JSON.stringify(this.query);
  }

  get complete() {
    return this.pixels.length === this.rows.length;
  }

  /**
   * @param {AbortSignal} signal
   * @param {() => void} progress Is called when more rows have arrived.
   */
  async load(signal, progress) {
    if (this.complete) return;
    const reader = (await get("view", this.query, signal)).body?.getReader();
    let rest = new Uint8Array();
    while (!this.complete) {
      const chunk = (await reader?.read().catch(() => undefined))?.value;
      if (!chunk) throw new Error("The view was cut short: has trace-serve ended?");
      const bytes = new Uint8Array(rest.length + chunk.length);
      bytes.set(rest);
      bytes.set(chunk, rest.length);
      rest = bytes.subarray(this.#takeRows(bytes));
      progress();
    }
    // Reading the end lets the browser keep the connection.
    await reader?.read();
  }

  /**
   * Decodes the whole rows in `bytes`, and returns their length.
   * @param {Uint8Array<ArrayBuffer>} bytes
   */
  #takeRows(bytes) {
    const view = new DataView(bytes.buffer);
    let start = 0;
    while (start + HEAD <= bytes.length) {
      const end = start + HEAD + view.getUint32(start + 1, true);
      if (end > bytes.length) break;
      const body = bytes.subarray(start + HEAD, end);
      this.pixels.push(bytes[start] === VALUES ? new Float64Array(body.slice().buffer) : decodePaths(body, this.width));
      start = end;
    }
    return start;
  }

  /**
   * The place in `rows` of the last one that is not after `row`, or else 0.
   * @param {number} row
   */
  find(row) {
    let [low, high] = [0, this.rows.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.rows[middle] <= row) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

/**
 * A row's pixels in `wanted`. Until they arrive, older samples are stretched to stand in.
 * @param {Sample} wanted
 * @param {Sample[]} older Complete, the least detailed first.
 * @returns {(row: number) => Pixels | undefined}
 */
export function pixelsFrom(wanted, older) {
  const { width, time } = wanted;
  /** @type {{sample: Sample, columns: Int32Array}[] | undefined} */
  let stretches;
  /** @param {Sample} sample */
  const columnsIn = (sample) =>
    Int32Array.from({ length: width }, (_, x) => {
      const share = shareOf(sample.time, at(time, (x + 0.5) / width));
      return share >= 0 && share < 1 ? share * sample.width : -1;
    });
  /** @param {number} row */
  const standIn = (row) => {
    stretches ??= older.map((sample) => ({ sample, columns: columnsIn(sample) }));
    const paths = new Uint32Array(width);
    const usable = stretches.filter(({ sample: { rows } }) => row >= rows[0] && row <= rows[rows.length - 1]);
    const covering = usable.findLastIndex(({ columns }) => columns[0] >= 0 && columns[width - 1] >= 0);
    for (const { sample, columns } of usable.slice(Math.max(0, covering))) {
      const source = sample.pixels[sample.find(row)];
      if (!(source instanceof Uint32Array)) return undefined;
      for (let x = 0; x < width; x++) if (columns[x] >= 0) paths[x] = source[columns[x]];
    }
    return usable.length ? paths : undefined;
  };
  /** @type {(Uint32Array | undefined)[]} */
  const standIns = [];
  return (row) => {
    const place = wanted.find(row);
    if (wanted.complete) standIns.length = 0;
    return wanted.pixels[place] ?? (standIns[place] ??= standIn(row));
  };
}
