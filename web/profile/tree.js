// A tree of metrics or of call paths, with glyphs and marks.

import { button, el, menu } from "../dom.js";

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {number} total
 * @property {number} self
 * @property {number} q
 * @property {number} share Of its parent, for the glyph.
 * @property {boolean} isZero
 * @property {boolean} varies
 * @property {boolean} variesBelow
 * @property {(value: number) => string} show
 */

/** @typedef {"name" | "total" | "self" | "q"} Key */

/** @type {Key[]} */
const KEYS = ["total", "self", "q", "name"];

export class Tree {
  #body = el("tbody");
  #heads;
  /** @type {Set<number>} */
  #open = new Set();
  /** @type {Key | undefined} */
  #key;
  #isReversed = false;
  /** @type {Entry[]} */
  #entries = [];
  /** @type {number[]} */
  #shown = [];
  #chosen = 0;
  #shape;
  #choose;

  /**
   * @param {string} title
   * @param {{parents: (number | null)[], children: number[][], key?: Key, own: boolean}} shape
   * @param {(node: number) => void} choose
   * @param {(own: boolean) => void} chooseOwn
   */
  constructor(title, shape, choose, chooseOwn) {
    this.#shape = shape;
    this.#choose = choose;
    this.#key = shape.key;
    this.#heads = KEYS.map((key) => el("th", {}, button(key === "name" ? title : key, `Sort by ${key}`, () => this.#sort(key))));
    const mode = menu(`Values of ${title.toLowerCase()}`, [["total", "total"], ["self", "self"]], (value) => chooseOwn(value === "self"));
    mode.value = shape.own ? "self" : "total";
    this.#heads[3].append(mode);
    const table = el("table", { role: "treegrid", ariaLabel: title, tabIndex: 0 }, el("thead", {}, el("tr", {}, ...this.#heads)), this.#body);
    table.onkeydown = (event) => event.target === table && this.#press(event);
    this.element = el("div", { className: "tree" }, table);
    // Small trees start fully open, and large ones as far as fills a screen.
    const queue = shape.parents.flatMap((parent, node) => (parent === null ? [node] : []));
    for (let at = 0; at < queue.length && queue.length + shape.children[queue[at]].length <= 60; at++) {
      this.#open.add(queue[at]);
      queue.push(...shape.children[queue[at]]);
    }
  }

  /**
   * @param {Entry[]} entries
   * @param {number} chosen
   */
  update(entries, chosen) {
    const { parents } = this.#shape;
    const hasMoved = chosen !== this.#chosen;
    for (let at = parents[chosen]; hasMoved && at !== null; at = parents[at]) this.#open.add(at);
    this.#entries = entries;
    this.#chosen = chosen;
    this.#draw();
    if (hasMoved) requestAnimationFrame(() => this.#body.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }));
  }

  /** @param {Key} key */
  #sort(key) {
    this.#isReversed = key === this.#key && !this.#isReversed;
    this.#key = key;
    this.#draw();
  }

  /**
   * @param {number} node
   * @param {boolean} isOpen
   */
  #fold(node, isOpen) {
    this.#open[isOpen ? "add" : "delete"](node);
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isOpen = { ArrowLeft: false, ArrowRight: true }[event.key];
    if (step) this.#choose(this.#shown[this.#shown.indexOf(this.#chosen) + step] ?? this.#chosen);
    else if (isOpen !== undefined) this.#fold(this.#chosen, isOpen);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {number[]} nodes */
  #arranged(nodes) {
    const [entries, key] = [this.#entries, this.#key];
    const kept = nodes.filter((node) => !entries[node].isZero || node === this.#chosen);
    if (key === "name") kept.sort((a, b) => entries[a].name.localeCompare(entries[b].name));
    else if (key) kept.sort((a, b) => entries[b][key] - entries[a][key]);
    return this.#isReversed ? kept.reverse() : kept;
  }

  #draw() {
    const { parents, children } = this.#shape;
    const roots = parents.flatMap((parent, node) => (parent === null ? [node] : []));
    const stack = this.#arranged(roots).reverse().map((node) => [node, 0]);
    const rows = new DocumentFragment();
    this.#shown = [];
    for (let top = stack.pop(); top; top = stack.pop()) {
      const [node, depth] = top;
      const below = this.#arranged(children[node]);
      this.#shown.push(node);
      rows.append(this.#row(node, depth, below.length > 0));
      if (this.#open.has(node)) below.reverse().forEach((child) => stack.push([child, depth + 1]));
    }
    this.#body.replaceChildren(rows);
    const order = (this.#key === "name") === this.#isReversed ? "descending" : "ascending";
    this.#heads.forEach((head, at) => (head.ariaSort = KEYS[at] === this.#key ? order : null));
  }

  /**
   * @param {number} node
   * @param {number} depth
   * @param {boolean} hasChildren
   */
  #row(node, depth, hasChildren) {
    const { name, total, self, q, share, varies, variesBelow, show } = this.#entries[node];
    const isOpen = this.#open.has(node);
    const twist = el("span", { className: "twist" }, hasChildren ? (isOpen ? "▾" : "▸") : "");
    twist.style.marginLeft = `${depth * 10}px`;
    twist.onclick = (event) => {
      event.stopPropagation();
      this.#fold(node, !isOpen);
    };
    const glyph = el("span", { className: "glyph", title: `${(share * 100).toFixed(1)}% of its parent` });
    glyph.style.setProperty("--share", `${share * 100}%`);
    const marks = el("b", { className: "marks" }, (varies ? "~" : "") + (variesBelow ? "*" : ""));
    const label = el("th", { scope: "row" }, el("div", {}, twist, glyph, el("span", { className: "name", title: name }, name), marks));
    const cells = [show(total), show(self), q.toFixed(3)].map((text) => el("td", {}, text));
    const state = { ariaSelected: String(node === this.#chosen), ariaLevel: String(depth + 1), ariaExpanded: hasChildren ? String(isOpen) : null };
    return el("tr", { ...state, onclick: () => this.#choose(node) }, ...cells, label);
  }
}
