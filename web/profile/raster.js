// Which part each pixel shows, from a parallel projection and a depth buffer. It needs no GPU, and
// a change of colours or of the selection needs no new projection.

/** @import { Camera, Part, Profile } from "./data.js" */

/** @typedef {Camera & {zoom: number, x: number, y: number}} Viewpoint `x` and `y` pan, in shares of the width. */
/** @typedef {{width: number, height: number, parts: Int32Array, light: Uint8Array}} Frame A part of -1 is none. */

/**
 * The directions that are right, down and towards the viewer. z stays upwards.
 * @param {Camera} camera
 */
function axesOf({ azimuth, elevation }) {
  const [a, e] = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
  const { sin, cos } = Math;
  return [[cos(a), sin(a), 0], [sin(a) * sin(e), -cos(a) * sin(e), -cos(e)], [sin(a) * cos(e), -cos(a) * cos(e), sin(e)]];
}

/**
 * The pixels to a unit at which the mesh fits, seen as at first.
 * @param {Profile} profile
 * @param {number} width
 * @param {number} height
 */
export function fittingScale({ points, head }, width, height) {
  const reach = [0, 0, 0];
  points.forEach((value, at) => (reach[at % 3] = Math.max(reach[at % 3], Math.abs(value))));
  const camera = head.mesh?.camera ?? { azimuth: 0, elevation: 90, explode: 0 };
  const [across, down] = axesOf(camera).map((axis) => axis.reduce((sum, value, at) => sum + Math.abs(value) * reach[at], 0));
  return (0.47 / (1 + camera.explode)) * Math.min(width / across, height / down);
}

/**
 * @param {Profile} profile
 * @param {Viewpoint} viewpoint
 * @param {{width: number, height: number, scale: number}} size
 * @param {(part: Part) => boolean} isShown
 * @returns {Frame}
 */
export function project({ points, triangles, head }, viewpoint, { width, height, scale }, isShown) {
  const axes = axesOf(viewpoint).map((axis) => axis.map((value) => value * scale * viewpoint.zoom));
  const [xs, ys, zs] = axes.map(([x, y, z]) => {
    const turned = new Float64Array(points.length / 3);
    for (let at = 0; at < turned.length; at++) turned[at] = x * points[3 * at] + y * points[3 * at + 1] + z * points[3 * at + 2];
    return turned;
  });
  const [parts, light] = [new Int32Array(width * height).fill(-1), new Uint8Array(width * height)];
  const depths = new Float32Array(width * height).fill(-Infinity);
  let end = 0;
  head.mesh?.parts.forEach((part, number) => {
    end += 3 * part.triangles;
    if (!isShown(part)) return;
    const shift = axes.map((axis) => viewpoint.explode * axis.reduce((sum, value, at) => sum + value * part.centre[at], 0));
    // Pixels' centres are at whole numbers.
    const [left, top] = [width * (0.5 + viewpoint.x) + shift[0] - 0.5, height / 2 + width * viewpoint.y + shift[1] - 0.5];
    for (let at = end - 3 * part.triangles; at < end; at += 3) {
      const a = triangles[at], b = triangles[at + 1], c = triangles[at + 2];
      const ax = xs[a] + left, ay = ys[a] + top, az = zs[a] + shift[2];
      const ux = xs[b] - xs[a], uy = ys[b] - ys[a], uz = zs[b] - zs[a];
      const vx = xs[c] - xs[a], vy = ys[c] - ys[a], vz = zs[c] - zs[a];
      const x0 = Math.max(0, Math.ceil(ax + Math.min(0, ux, vx))), x1 = Math.min(width - 1, ax + Math.max(0, ux, vx));
      const y0 = Math.max(0, Math.ceil(ay + Math.min(0, uy, vy))), y1 = Math.min(height - 1, ay + Math.max(0, uy, vy));
      const area = ux * vy - uy * vx;
      if (x0 > x1 || y0 > y1 || Math.abs(area) < 1e-12) continue;
      const facing = (255 * Math.abs(area)) / Math.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + area ** 2);
      for (let y = y0; y <= y1; y++) {
        for (let x = x0, pixel = y * width + x0; x <= x1; x++, pixel++) {
          const toB = ((x - ax) * vy - (y - ay) * vx) / area, toC = ((y - ay) * ux - (x - ax) * uy) / area;
          const depth = az + toB * uz + toC * vz;
          if (toB < -1e-7 || toC < -1e-7 || toB + toC > 1 + 1e-7 || depth <= depths[pixel]) continue;
          depths[pixel] = depth;
          parts[pixel] = number;
          light[pixel] = facing;
        }
      }
    }
  });
  return { width, height, parts, light };
}

/**
 * The frame in colour, with a line around each part.
 * @param {Frame} frame
 * @param {number[][]} colors Red, green, blue and opacity for each part.
 */
export function paint({ width, height, parts, light }, colors) {
  const image = new ImageData(width, height);
  const edge = (width * height) / colors.length > 1000 ? 0.45 : 0.15;
  const inks = colors.map(([red, green, blue]) => (3 * red + 6 * green + blue > 1200 ? 0 : 255));
  for (let pixel = 0; pixel < parts.length; pixel++) {
    const part = parts[pixel];
    if (part < 0) continue;
    const isEdge = parts[pixel + 1] !== part || parts[pixel + width] !== part || parts[pixel - 1] < 0 || parts[pixel - width] < 0;
    const mix = isEdge ? edge : 0;
    const shade = (0.6 + (0.4 * light[pixel]) / 255) * (1 - mix);
    for (let channel = 0; channel < 3; channel++) image.data[4 * pixel + channel] = colors[part][channel] * shade + inks[part] * mix;
    image.data[4 * pixel + 3] = colors[part][3];
  }
  return image;
}
