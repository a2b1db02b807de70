// Zooming and panning, for time and for rows alike.

/** @import { Span } from "./state.js" */

/**
 * The point at a share of a span.
 * @param {Span} span
 * @param {number} share
 */
export const at = ([from, to], share) => from + (to - from) * share;

/**
 * @param {Span} span
 * @param {number} value
 */
export const shareOf = ([from, to], value) => (value - from) / (to - from);

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * The part of `span` between two shares of it, which may lie outside 0 to 1.
 * @param {Span} span
 * @param {Span} shares
 * @returns {Span}
 */
export const part = (span, [from, to]) => [at(span, from), at(span, to)];

/**
 * The shares that a zoom keeps. The point at `anchor` stays where it is.
 * @param {number} factor Below 1 zooms in.
 * @param {number} anchor
 * @returns {Span}
 */
export const zoom = (factor, anchor = 0.5) => [anchor * (1 - factor), anchor + (1 - anchor) * factor];

/**
 * @param {number} share
 * @returns {Span}
 */
export const pan = (share) => [share, 1 + share];

/**
 * `span`, widened to `least` and moved to lie in `whole`. It is null if it covers all of that.
 * @param {Span} span
 * @param {Span} whole
 * @param {number} least
 * @returns {Span | null}
 */
export function confine([from, to], whole, least) {
  const length = Math.max(to - from, least);
  if (length >= (whole[1] - whole[0]) * (1 - 1e-9)) return null;
  if (length === to - from && from >= whole[0] && to <= whole[1]) return [from, to];
  const start = clamp((from + to - length) / 2, whole[0], whole[1] - length);
  return [start, start + length];
}

/**
 * Ascending numbers as "0-3,8".
 * @param {number[]} numbers
 */
export function asRanges(numbers) {
  const ranges = [];
  for (let first = 0, last = 0; first < numbers.length; first = ++last) {
    while (numbers[last + 1] === numbers[last] + 1) last++;
    ranges.push(last > first ? `${numbers[first]}-${numbers[last]}` : numbers[first]);
  }
  return ranges.join(",");
}
