// One timeline pane: it keeps a sample of its view, and draws that whenever the state changes.

import { getJson, Latest } from "./api.js";
import { Colors } from "./colors.js";
import { button, el, menu } from "./dom.js";
import { canvasPainter } from "./draw/painter.js";
import { caveats, drawPane } from "./draw/pane.js";
import { frameFor, pageTheme } from "./draw/scene.js";
import { followLayout } from "./model.js";
import { RowList } from "./rows.js";
import { pixelsFrom, Sample } from "./sample.js";
import { confine, part } from "./spans.js";
import { newPane, setPane } from "./state.js";

/** @import { Marks, Scene } from "./draw/scene.js" */
/** @import { Layout, Session } from "./model.js" */
/** @import { PageStore, Span } from "./state.js" */

/** While the view keeps moving, it is asked for this often. */
const ASK_MS = 60;
/** Drawing a view that is still arriving slows its arrival, so it pauses at least this long. */
const REST_MS = 150;
/** @type {Marks} */
const NO_MARKS = { arrows: [], events: [] };

/** A pane tells its listeners of each new scene with a `drawn` event. */
export class Pane extends EventTarget {
  canvas = el("canvas", { role: "img", ariaLabel: "Timelines" });
  /** Holds the canvas, and whatever is laid over it. */
  area = el("div", { className: "area" }, this.canvas);
  /** @type {Scene | undefined} What is on the screen. */
  scene;
  /** @type {Sample | undefined} The whole trace at low resolution, which the minimap provides. */
  overview;

  #status = el("span", { className: "status", role: "status" });
  #header = el("header");
  #failure = "";
  #fail = (/** @type {string} */ message) => {
    this.#failure = message;
    this.#showStatus();
  };
  #requests = { layout: new Latest(this.#fail), view: new Latest(this.#fail), marks: new Latest(this.#fail) };
  /** @type {Layout | undefined} */
  #layout;
  /** @type {number | undefined} How much of the index is built, until all is. */
  #indexed;
  /** @type {RowList | undefined} */
  #list;
  /** @type {Sample | undefined} */
  #wanted;
  /** @type {Sample | undefined} The last complete one. */
  #previous;
  /** @type {Sample | undefined} The last one asked for. */
  #asked;
  /** @type {Scene["pixels"]} */
  #pixels = () => undefined;
  /** @type {Scene["images"]} */
  #images = {};
  #marks = NO_MARKS;
  #marksDue = false;
  #colors;
  /** What the layout, the list, the images and the marks were last made for. */
  #keys = { layout: "", list: "", images: "", marks: "" };
  #frameRequest = 0;
  #askTimer = 0;
  #restUntil = 0;

  /**
   * @param {Session} session
   * @param {PageStore} store
   * @param {number} index
   */
  constructor(session, store, index) {
    super();
    this.session = session;
    this.store = store;
    this.index = index;
    this.element = el("section", { className: "pane" }, this.#header, this.area);
    this.element.addEventListener("pointerdown", () => store.set({ active: index }), { capture: true });
    this.#colors = new Colors(session, store.state);
    store.watch(["palette", "hidden", "colors"], () => (this.#colors = new Colors(session, store.state)));
    store.watch(Object.keys(store.state), () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.area);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  get state() {
    return this.store.state.panes[this.index];
  }

  /** @returns {Span} The time that the traces in the panes cover. */
  get wholeTime() {
    const spans = this.store.state.panes.map(({ trace }) => this.session.traces[trace].span);
    const [from, to] = [Math.min(...spans.map((span) => span[0])), Math.max(...spans.map((span) => span[1]))];
    const margin = to > from ? 0 : Math.max(0.5, Math.abs(from) * 1e-9);
    return [from - margin, to + margin];
  }

  /** @returns {Span} */
  get time() {
    return this.store.state.time ?? this.wholeTime;
  }

  /** @returns {Span} */
  get view() {
    const whole = this.#list?.whole ?? [0, 1];
    return (this.state.rows && confine(this.state.rows, whole, 1)) ?? whole;
  }

  /**
   * Moves to a window and a part of the rows, as near as the trace allows.
   * @param {{time?: Span, rows?: Span}} place
   */
  show({ time, rows }) {
    // Closer than this, neighbouring pixels would be the same floating-point number.
    const least = Math.max(1e-9, ...(time ?? []).map((end) => Math.abs(end) * 1e-13));
    if (time) this.store.set({ time: confine(time, this.wholeTime, least) });
    if (rows && this.#list) setPane(this.store, this.index, { rows: confine(rows, this.#list.whole, 1) });
  }

  /**
   * Zooms or pans.
   * @param {{time?: Span, rows?: Span}} shares Of the present view.
   */
  move({ time, rows }) {
    this.show({ time: time && part(this.time, time), rows: rows && part(this.view, rows) });
  }

  /**
   * Folds or opens groups, and keeps the same rows in view.
   * @param {string[]} folded
   */
  fold(folded) {
    if (!this.#layout || !this.#list) return;
    const { first, last } = this.#list.ends(this.view);
    const list = new RowList(this.#layout, folded);
    const rows = this.state.rows && confine([list.entryOf[first], list.entryOf[last] + 1], list.whole, 1);
    setPane(this.store, this.index, { folded, rows });
  }

  /** Draws before the next frame. */
  redraw() {
    const { panes, active } = this.store.state;
    this.element.hidden = !this.state;
    this.element.classList.toggle("active", panes.length > 1 && active === this.index);
    if (this.state) this.element.ariaBusy = "true";
    this.#frameRequest ||= requestAnimationFrame(() => {
      const began = performance.now();
      this.#frameRequest = 0;
      if (this.state) this.#openLayout();
      this.scene = this.state && this.#layout && this.#compose(this.#layout);
      if (this.scene) drawPane(canvasPainter(this.canvas, this.scene.frame, devicePixelRatio), this.scene);
      else this.canvas.width = 0;
      this.#showStatus();
      this.dispatchEvent(new Event("drawn"));
      this.#restUntil = began + REST_MS + 4 * (performance.now() - began);
    });
  }

  /**
   * Whether `key` is new for one of the things that the pane keeps.
   * @param {"layout" | "list" | "images" | "marks"} what
   * @param {unknown} key
   */
  #changed(what, key) {
    const old = this.#keys[what];
    return old !== (this.#keys[what] = JSON.stringify(key));
  }

  #openLayout() {
    const { trace, map } = this.state;
    if (!this.#changed("layout", [trace, map])) return;
    this.#layout = this.#list = this.#wanted = this.#previous = this.overview = this.#indexed = undefined;
    [this.#marks, this.#marksDue] = [NO_MARKS, false];
    this.#failure = this.#keys.list = this.#keys.marks = "";
    for (const request of Object.values(this.#requests)) request.cancel();
    this.#fillHeader();
    this.#requests.layout.run(async (signal) => {
      for await (const { layout, done } of followLayout(this.session, { trace, map }, signal)) {
        if (signal.aborted) return;
        this.#indexed = done;
        if (layout === this.#layout) {
          this.#showStatus();
          continue;
        }
        // The samples so far have the paths of the painted layout.
        this.#list = this.#wanted = this.#previous = this.overview = undefined;
        this.#layout = layout;
        this.redraw();
      }
    });
  }

  #fillHeader() {
    const { traces } = this.session;
    const { trace, map } = this.state;
    /** @type {(name: string, labels: string[], chosen: number, choose: (n: number) => void) => HTMLElement} */
    const choice = (name, labels, chosen, choose) => {
      if (labels.length < 2) return el("b", { title: name }, ...labels);
      const select = menu(name, labels.map((label, n) => [`${n}`, label]), (value) => choose(Number(value)));
      return Object.assign(select, { selectedIndex: chosen });
    };
    const foldAll = () => {
      const outermost = this.#list?.groups.filter(({ level }) => level === 0) ?? [];
      this.fold(this.state.folded.length ? [] : outermost.map(({ key }) => key));
    };
    this.#header.replaceChildren(
      choice("File", traces.map(({ name }) => name), trace, (n) => setPane(this.store, this.index, newPane(n, 0))),
      choice("Line map", traces[trace].maps, map, (n) => setPane(this.store, this.index, newPane(trace, n))),
      Object.assign(button("Fold", "Fold or open every group", foldAll), { className: "fold" }),
      this.#status,
    );
  }

  /**
   * @param {Layout} layout
   * @returns {Scene | undefined}
   */
  #compose(layout) {
    const { width, height } = this.area.getBoundingClientRect();
    if (width < 120 || height < 100) return undefined;
    if (this.#changed("list", this.state.folded) || !this.#list) this.#list = new RowList(layout, this.state.folded);
    const [list, state, time, view] = [this.#list, this.store.state, this.time, this.view];
    const scale = Math.min(devicePixelRatio, this.session.mostPixels / Math.max(width, height));
    const frame = frameFor({ width, height }, scale, layout, list, state);
    const columns = Math.round(frame.plot.width * scale);
    const strips = list.strips(view, Math.round(frame.plot.height * scale));
    const pick = state.exact && !layout.query.painted ? { exact: true, depth: state.depth } : {};
    const sample = new Sample(layout, time, columns, strips.map(({ row }) => row), pick);
    if (!this.#wanted || sample.key !== this.#wanted.key) {
      const older = [this.overview, this.#previous].flatMap((sample) => (sample?.complete ? [sample] : []));
      [this.#wanted, this.#pixels] = [sample, pixelsFrom(sample, older)];
    }
    const wanted = this.#wanted;
    this.#askTimer ||= setTimeout(() => this.#ask(), this.#previous ? ASK_MS : 0);
    const painted = [wanted.key, wanted.pixels.length, view, this.state.folded, frame, state.depth];
    if (this.#changed("images", painted) || this.scene?.colors !== this.#colors) this.#images = {};
    const row = wanted.rows[wanted.find(this.state.row)] ?? 0;
    const [theme, colors, pixels, images] = [pageTheme(), this.#colors, this.#pixels, this.#images];
    const marks = state.marks ? this.#marks : NO_MARKS;
    return { frame, theme, layout, list, colors, state, time, view, columns, strips, pixels, images, row, marks };
  }

  /** Asks for what the scene lacks, which cancels what was asked before. */
  #ask() {
    this.#askTimer = 0;
    const [sample, scene] = [this.#wanted, this.scene];
    if (!sample || !scene) return;
    if (sample !== this.#asked) {
      [this.#asked, this.#failure] = [sample, ""];
      this.#requests.view.run(async (signal) => {
        await sample.load(signal, () => (sample.complete || performance.now() > this.#restUntil) && this.redraw());
        if (!signal.aborted) this.#previous = sample;
      });
    }
    const { first, last } = scene.list.ends(scene.view);
    const query = { ...scene.layout.query, from: scene.time[0], to: scene.time[1], rows: `${first}-${last}` };
    if (scene.state.marks && last >= first && this.#changed("marks", query)) {
      this.#marksDue = true;
      this.#requests.marks.run(async (signal) => {
        this.#marks = await getJson("marks", query, signal);
        this.#marksDue = false;
        this.redraw();
      });
    }
    this.#showStatus();
  }

  #showStatus() {
    const waiting = this.#askTimer || this.#frameRequest || this.#marksDue || !this.#wanted?.complete;
    this.element.ariaBusy = String(Boolean(waiting) && !this.#failure);
    this.element.classList.toggle("loading", !this.#wanted?.complete && !this.#failure);
    this.element.classList.toggle("grouped", Boolean(this.#list?.levels));
    this.#status.classList.toggle("failure", Boolean(this.#failure));
    const notes = this.scene ? caveats(this.scene) : this.#layout ? [] : ["reading the timelines…"];
    if (this.#indexed !== undefined) {
      notes.unshift(`indexing, ${Math.floor(100 * this.#indexed)}%: innermost states only until it is done`);
    }
    this.#status.textContent = this.#status.title = this.#failure || notes.join(" · ");
  }
}
