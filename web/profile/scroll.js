// Long tables, of which only the rows in sight are elements.

import { el } from "../dom.js";

/** As panel.css has it. */
export const ROW_HEIGHT = 20;
/** So many rows are ready on each side of those in sight. */
const SPARE_ROWS = 20;

/**
 * The first row to draw, and the one after the last.
 * @param {HTMLElement} scroller
 * @param {number} count Of all rows.
 * @returns {[number, number]}
 */
export function rowsInSight({ scrollTop, clientHeight }, count) {
  const fitting = Math.ceil(clientHeight / ROW_HEIGHT);
  const first = Math.max(0, Math.min(Math.floor(scrollTop / ROW_HEIGHT), count - fitting) - SPARE_ROWS);
  return [first, Math.min(count, first + fitting + 2 * SPARE_ROWS)];
}

/**
 * What stands for the rows above and below those that are drawn.
 * @param {[number, number]} sight
 * @param {number} count Of all rows.
 */
export function gaps([first, end], count) {
  return [first, count - end].map((rows) => {
    const gap = el("tbody", { ariaHidden: "true" }, el("tr"));
    gap.rows[0].style.height = `${rows * ROW_HEIGHT}px`;
    return gap;
  });
}
