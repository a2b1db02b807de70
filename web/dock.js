// The tabs under the timelines, where statistics and panels live.

import { button, el } from "./dom.js";
import { clamp } from "./spans.js";

export class Dock {
  #tabs = el("nav", { role: "tablist" });
  /** @type {Map<HTMLElement, HTMLElement>} The button of each tab's content. */
  #buttons = new Map();
  /** @type {HTMLElement | undefined} */
  #open;
  #alone;

  /** @param {boolean} alone There is no timeline, so it fills the page and never closes. */
  constructor(alone) {
    const grip = el("div", { className: "grip", title: "Drag to resize", hidden: alone });
    this.#alone = alone;
    this.element = el("section", { className: alone ? "dock alone" : "dock", hidden: true }, grip, this.#tabs);
    grip.onpointerdown = (event) => grip.setPointerCapture(event.pointerId);
    grip.onpointermove = ({ pointerId, clientY }) => {
      const height = `${clamp(innerHeight - clientY, 80, innerHeight - 200)}px`;
      if (grip.hasPointerCapture(pointerId)) this.element.style.setProperty("--height", height);
    };
  }

  /**
   * @param {string} title
   * @param {boolean} open
   */
  addTab(title, open = this.#alone && !this.#open) {
    const content = el("div", { className: "tab", role: "tabpanel" });
    const toggle = () => this.show(this.#open === content && !this.#alone ? undefined : content);
    const tab = Object.assign(button(title, "Open or close", toggle), { role: "tab" });
    this.#buttons.set(content, tab);
    this.#tabs.append(tab);
    this.element.append(content);
    this.show(open ? content : this.#open);
    return content;
  }

  /**
   * Lists a tab and opens it, or takes it off the list.
   * @param {HTMLElement} content
   * @param {boolean} offered
   */
  offer(content, offered) {
    Object.assign(this.#buttons.get(content) ?? {}, { hidden: !offered });
    this.show(offered ? content : this.#open === content ? undefined : this.#open);
  }

  /** @param {HTMLElement | undefined} open */
  show(open) {
    this.#open = open;
    for (const [content, tab] of this.#buttons) {
      content.hidden = content !== open;
      tab.ariaSelected = String(content === open);
    }
    this.element.classList.toggle("open", Boolean(open));
    this.element.hidden = [...this.#buttons.values()].every((tab) => tab.hidden);
  }
}
