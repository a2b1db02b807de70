// The summary view: each category's share of the rows in view, over time.

import { pack } from "../colors.js";
import { blankImage } from "./states.js";

/** @import { Category } from "../model.js" */
/** @import { Box, Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */

/**
 * For each category name, the share of the rows that are in it at each of some columns. The name
 * that covers most comes first.
 * @param {Scene} scene
 * @param {number} from The first column.
 * @param {number} count
 */
export function sharesIn({ layout, colors, state, strips, pixels }, from, count) {
  const { shown } = colors.table(layout, state.depth);
  /** @type {Map<string, {category: Category, shares: Float32Array, sum: number}>} */
  const byName = new Map();
  /** @type {(Float32Array | undefined)[]} */
  const byPath = new Array(shown.length).fill(undefined);
  /** @param {number} path */
  const sharesOf = (path) => {
    const category = layout.categories[shown[path]];
    const entry = byName.get(category.name) ?? { category, shares: new Float32Array(count), sum: 0 };
    byName.set(category.name, entry);
    return (byPath[path] = entry.shares);
  };
  const rows = strips.filter(({ row }) => layout.rows[row].counter === null);
  for (const { row } of rows) {
    const paths = pixels(row);
    if (!(paths instanceof Uint32Array)) continue;
    for (let x = 0; x < count; x++) {
      const path = paths[from + x];
      if (shown[path]) (byPath[path] ?? sharesOf(path))[x]++;
    }
  }
  for (const entry of byName.values()) {
    for (let x = 0; x < count; x++) entry.sum += entry.shares[x] /= rows.length;
  }
  return [...byName.values()].sort((a, b) => b.sum - a.sum);
}

/**
 * @param {Painter} painter Its origin is the box's.
 * @param {Scene} scene
 * @param {Box} box
 */
export function drawSummary(painter, scene, box) {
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
  painter.image(image, { ...box, x: 0, y: 0 });
}
