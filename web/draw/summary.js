// The summary view: each category's share of the rows in view, over time.

import { pack } from "../colors.js";
import { clamp, shareOf } from "../spans.js";
import { blankImage } from "./states.js";

/** @import { Category } from "../model.js" */
/** @import { Box, Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */

/**
 * For each category name, the share of the rows that are in it at each of some columns. Rows
 * whose data has ended do not count. The order is the trace's, so it holds while the view moves.
 * @param {Scene} scene
 * @param {number} from The first column.
 * @param {number} count
 */
export function sharesIn({ layout, colors, state, strips, pixels, time, columns }, from, count) {
  const { shown } = colors.table(layout, state.depth);
  /** @type {Map<string, {category: Category, shares: Float32Array}>} */
  const byName = new Map();
  /** @type {(Float32Array | undefined)[]} */
  const byPath = new Array(shown.length).fill(undefined);
  /** @param {number} path */
  const sharesOf = (path) => {
    const category = layout.categories[shown[path]];
    const entry = byName.get(category.name) ?? { category, shares: new Float32Array(count) };
    byName.set(category.name, entry);
    return (byPath[path] = entry.shares);
  };
  const rows = strips.filter(({ row }) => layout.rows[row].counter === null);
  /** How many rows have data for exactly so many columns. */
  const ending = new Uint32Array(count + 1);
  for (const { row } of rows) {
    const paths = pixels(row);
    if (!(paths instanceof Uint32Array)) continue;
    const end = clamp(Math.round(shareOf(time, layout.rows[row].dataEnds ?? time[1]) * columns) - from, 0, count);
    ending[end]++;
    for (let x = 0; x < end; x++) {
      const path = paths[from + x];
      if (shown[path]) (byPath[path] ?? sharesOf(path))[x]++;
    }
  }
  for (const { shares } of byName.values()) {
    for (let x = count - 1, known = 0; x >= 0; x--) shares[x] /= (known += ending[x + 1]) || 1;
  }
  const listed = layout.trace.categories.map(({ name }) => name).filter((name) => byName.has(name));
  return [...new Set([...listed, ...byName.keys()])].flatMap((name) => byName.get(name) ?? []);
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
function summaryImage(scene, box) {
  const { columns, colors, frame } = scene;
  const { image, out } = blankImage(columns, box.height * frame.scale);
  const below = new Float64Array(columns);
  for (const { category, shares } of sharesIn(scene, 0, columns)) {
    const pixel = pack(colors.of(category));
    for (let x = 0; x < columns; x++) {
      const from = Math.round(below[x] * image.height);
      const to = Math.min(image.height, Math.round((below[x] += shares[x]) * image.height));
      for (let y = from; y < to; y++) out[(image.height - 1 - y) * columns + x] = pixel;
    }
  }
  return image;
}

/**
 * @param {Painter} painter Its origin is the box's.
 * @param {Scene} scene
 * @param {Box} box
 */
export function drawSummary(painter, scene, box) {
  painter.image((scene.images.summary ??= summaryImage(scene, box)), { ...box, x: 0, y: 0 });
}
