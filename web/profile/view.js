// One profile: the trees that choose a view, and the three ways to see its ranks.

import { button, el } from "../dom.js";
import { Store } from "../store.js";
import { columnsOf } from "./columns.js";
import { Profile } from "./data.js";
import { Geometry } from "./geometry.js";
import { Parallel } from "./parallel.js";
import { RankTable } from "./table.js";
import { chooser } from "./trees.js";

/** @import { Shared } from "../store.js" */
/** @import { Select } from "./columns.js" */

/**
 * @param {ArrayBuffer} data
 * @param {Store<Shared>} shared It has the selected ranks.
 */
export function profileView(data, shared) {
  const profile = new Profile(data);
  const { ranks, mesh, start } = profile.head;
  const choice = new Store(start);
  /** @type {Select} */
  const select = (chosen, toggle) => {
    const [names, before] = [new Set(chosen.map((rank) => ranks[rank].name)), new Set(shared.state.ranks)];
    const rest = [...before].filter((name) => !names.has(name));
    const isAgain = [...names].every((name) => before.has(name)) && (toggle || !rest.length);
    shared.set({ ranks: [...(toggle ? rest : []), ...(isAgain ? [] : names)] });
  };
  const views = [...(mesh ? [new Geometry(profile, mesh.camera, choice, select)] : []), new RankTable(profile, select), new Parallel(select)];
  const title = el("b");
  const clear = button("", "Select none", () => shared.set({ ranks: [] }));

  const selectedNow = () => {
    const names = new Set(shared.state.ranks);
    return new Set(ranks.flatMap(({ name }, rank) => (names.has(name) ? [rank] : [])));
  };
  let [columns, selected] = [columnsOf(profile, choice.state), selectedNow()];
  const update = () => {
    title.textContent = title.title = profile.title(choice.state);
    Object.assign(clear, { textContent: `${selected.size} selected ✕`, hidden: !selected.size });
    views.forEach((view) => view.update({ ...columns, selected }));
  };
  choice.watch(["metric", "metricOwn", "path", "own", "per", "colors"], () => {
    columns = columnsOf(profile, choice.state);
    update();
  });
  shared.watch(["ranks"], () => {
    selected = selectedNow();
    update();
  });
  update();
  const heading = el("header", { className: "heading" }, title, el("span", { className: "hint" }, profile.head.name), clear);
  return el("div", { className: mesh ? "profile meshed" : "profile" }, chooser(profile, choice), heading, ...views.map(({ element }) => element));
}
