// The 3D view of the mesh, with its camera and its scale of colours.

import { button, el, menu } from "../dom.js";
import { clamp } from "../spans.js";
import { GREY, css } from "./columns.js";
import { fittingScale, paint, project } from "./raster.js";

/** @import { Store } from "../store.js" */
/** @import { Ranks, Select } from "./columns.js" */
/** @import { Camera, Choice, Profile } from "./data.js" */
/** @import { Frame, Viewpoint } from "./raster.js" */

const HINT = "Drag to orbit, shift-drag to pan, scroll to zoom, click to select";
/** The opacity of the parts that are not selected, while some are. */
const FADED = 50;

export class Geometry {
  #canvas = el("canvas", { role: "img", ariaLabel: "The mesh, coloured by severity" });
  #scale = el("footer");
  #readout = el("p", { className: "hint" }, HINT);
  #alone = el("input", { type: "checkbox" });
  /** @type {Frame | undefined} */
  #frame;
  /** @type {Ranks | undefined} */
  #ranks;
  #size = { width: 0, height: 0, scale: 1 };
  #isDue = false;
  /** @type {Viewpoint} */
  #viewpoint;
  #profile;
  #choice;

  /**
   * @param {Profile} profile
   * @param {Camera} camera
   * @param {Store<Choice>} choice
   * @param {Select} select
   */
  constructor(profile, camera, choice, select) {
    const home = { ...camera, zoom: 1, x: 0, y: 0 };
    this.#profile = profile;
    this.#choice = choice;
    this.#viewpoint = home;
    const colors = menu("Colour map", Object.keys(profile.head.colorMaps).map((name) => [name, name]), (colors) => choice.set({ colors }));
    const per = menu("Colour by", [["rank", "severity"], ["element", "per element"], ["area", "per area"]], (per) => choice.set({ per }));
    [colors.value, per.value] = [choice.state.colors, choice.state.per];
    const explode = el("input", { type: "range", min: "0", max: "2", step: "0.05", value: String(camera.explode) });
    explode.oninput = () => this.#move({ explode: explode.valueAsNumber });
    this.#alone.onchange = () => this.#move({});
    const reset = button("Reset", "Go back to the first viewpoint", () => this.#move({ ...home, explode: explode.valueAsNumber }));
    const bar = el("header", {}, per, colors, el("label", {}, "apart", explode), el("label", {}, this.#alone, "only selected"), reset);
    this.element = el("section", { className: "geometry" }, bar, el("div", { className: "stage" }, this.#canvas), this.#readout, this.#scale);
    new ResizeObserver(() => {
      const density = Math.min(devicePixelRatio, 2);
      const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight].map((side) => Math.round(side * density));
      this.#size = { width, height, scale: fittingScale(profile, width, height) };
      this.#move({});
    }).observe(this.#canvas);
    this.#listen(select);
  }

  /** @param {Ranks} ranks */
  update(ranks) {
    this.#ranks = ranks;
    const ramp = el("span", { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${this.#profile.head.colorMaps[this.#choice.state.colors].map(css)})`;
    const { low, high, show } = ranks.colored;
    this.#scale.replaceChildren(show(low), ramp, show(high));
    if (this.#alone.checked) this.#frame = undefined;
    this.#drawSoon();
  }

  /** @param {Partial<Viewpoint>} changes */
  #move(changes) {
    this.#viewpoint = { ...this.#viewpoint, ...changes };
    const { azimuth, elevation, zoom } = this.#viewpoint;
    this.#canvas.ariaDescription = `azimuth ${azimuth.toFixed(0)}°, elevation ${elevation.toFixed(0)}°, zoom ${zoom.toFixed(1)}`;
    this.#frame = undefined;
    this.#drawSoon();
  }

  /** @param {MouseEvent} event */
  #rankAt({ offsetX, offsetY }) {
    if (!this.#frame) return null;
    const density = this.#frame.width / this.#canvas.clientWidth;
    const part = this.#frame.parts[Math.floor(offsetY * density) * this.#frame.width + Math.floor(offsetX * density)];
    return this.#profile.head.mesh?.parts[part]?.column ?? null;
  }

  /** @param {Select} select */
  #listen(select) {
    const canvas = this.#canvas;
    let [last, travel] = [[0, 0], 0];
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = ({ pointerId, clientX, clientY }) => {
      canvas.setPointerCapture(pointerId);
      [last, travel] = [[clientX, clientY], 0];
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return this.#tell(this.#rankAt(event));
      const [dx, dy] = [event.clientX - last[0], event.clientY - last[1]];
      last = [event.clientX, event.clientY];
      travel += Math.hypot(dx, dy);
      const { azimuth, elevation, x, y } = this.#viewpoint;
      if (travel < 4) return;
      if (event.shiftKey || event.buttons > 1) this.#move({ x: x + dx / canvas.clientWidth, y: y + dy / canvas.clientWidth });
      else this.#move({ azimuth: (azimuth - dx / 2) % 360, elevation: clamp(elevation + dy / 2, -90, 90) });
    };
    canvas.onpointerup = (event) => {
      const rank = this.#rankAt(event);
      if (travel < 4 && event.button === 0) select(rank === null ? [] : [rank], event.ctrlKey || event.metaKey);
    };
    canvas.onpointerleave = () => this.#tell(null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const { zoom, x, y } = this.#viewpoint;
      const factor = clamp(zoom * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), 0.1, 1000) / zoom;
      // What is under the pointer stays there.
      const [fromX, fromY] = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2].map((at) => at / canvas.clientWidth);
      this.#move({ zoom: zoom * factor, x: fromX + (x - fromX) * factor, y: fromY + (y - fromY) * factor });
    };
  }

  /** @param {number | null} rank */
  #tell(rank) {
    const [{ noun, ranks }, colored] = [this.#profile.head, this.#ranks?.colored];
    if (rank === null || !colored) return this.#readout.replaceChildren(HINT);
    const { name, host } = ranks[rank];
    this.#readout.replaceChildren(`${noun} ${name}${host ? ` on ${host}` : ""}: ${colored.show(colored.values[rank])}`);
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (this.#ranks && this.#size.width && this.#size.height) this.#draw(this.#ranks);
    });
  }

  /** @param {Ranks} ranks */
  #draw({ colors, selected }) {
    const isLit = (/** @type {number | null} */ column) => !selected.size || selected.has(column ?? -1);
    this.#frame ??= project(this.#profile, this.#viewpoint, this.#size, ({ column }) => !this.#alone.checked || isLit(column));
    const parts = this.#profile.head.mesh?.parts ?? [];
    const image = paint(this.#frame, parts.map(({ column }) => [...(colors[column ?? -1] ?? GREY), isLit(column) ? 255 : FADED]));
    [this.#canvas.width, this.#canvas.height] = [image.width, image.height];
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}
