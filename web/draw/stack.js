// The depth view: one row's whole call stack over time.

import { blankImage, nameStates } from "./states.js";

/** @import { Box, Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @param {Painter} painter Its origin is the box's.
 * @param {Scene} scene
 * @param {Box} box
 */
export function drawStack(painter, scene, { width, height }) {
  const { layout, colors, columns } = scene;
  const { deepest, depths, parents } = layout;
  const paths = scene.pixels(scene.row)?.slice();
  if (!(paths instanceof Uint32Array)) return;
  const { shown, packed } = colors.table(layout, 0);
  // With more levels than lines of pixels, each line shows the level at its centre.
  const lines = Math.min(deepest, Math.max(1, Math.floor(height * scene.frame.scale)));
  const { image, out } = blankImage(columns, lines);
  const levels = [];
  for (let line = lines - 1; line >= 0; line--) {
    const depth = 1 + Math.floor(((line + 0.5) * deepest) / lines);
    const level = paths.map((_, x) => {
      while (depths[paths[x]] > depth) paths[x] = parents[paths[x]];
      return depths[paths[x]] === depth && shown[paths[x]] === paths[x] ? paths[x] : 0;
    });
    out.set(level.map((path) => packed[path]), line * columns);
    levels[line] = level;
  }
  painter.image(image, { x: 0, y: 0, width, height });
  const tall = height / lines;
  if (tall < 13) return;
  levels.forEach((level, line) => {
    painter.fill({ x: 0, y: (line + 1) * tall - 1, width, height: 1 }, scene.theme.bg);
    nameStates(painter, scene, level, (path) => path, (line + 0.5) * tall);
  });
}
