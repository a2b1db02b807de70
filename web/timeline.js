// Puts the timeline viewer together: toolbar, panes and side bar.

import { Address } from "./address.js";
import { makeCommands, watchKeys } from "./commands.js";
import { mountDetails } from "./details.js";
import { el } from "./dom.js";
import { showHelp } from "./help.js";
import { legendEntries, mountLegend } from "./legend.js";
import { mountMinimap } from "./minimap.js";
import { Pane } from "./pane.js";
import { watchPointer } from "./pointer.js";
import { mountReadout } from "./readout.js";
import { save } from "./save.js";
import { mountStatistics } from "./statistics.js";
import { makeToolbar } from "./toolbar.js";

/** @import { Commands } from "./commands.js" */
/** @import { Dock } from "./dock.js" */
/** @import { Session } from "./model.js" */
/** @import { PageStore } from "./state.js" */

/**
 * @param {Session} session
 * @param {PageStore} store
 * @param {Dock} dock
 */
export function mountTimeline(session, store, dock) {
  const address = new Address(store, session);
  const panes = [0, 1].map((index) => new Pane(session, store, index));
  const [minimap, legend, details] = ["minimap", "legend", "details"].map((className) => el("section", { className }));
  mountMinimap(minimap, panes, store);
  mountStatistics(dock, panes, store);
  const [search, hover, pick] = [mountLegend(legend, session, store), mountReadout(panes), mountDetails(details)];
  for (const pane of panes) watchPointer(pane, { hover, pick: (spot) => pick(pane, spot) });

  /** @type {Commands} */
  const commands = makeCommands(panes, store, address, { search: () => search.select(), help: () => showHelp(commands) });
  watchKeys(commands);
  const toolbar = makeToolbar(commands, panes, store, (format) =>
    save(format, panes.flatMap(({ scene }) => scene ?? []), legendEntries(session, store)),
  );
  const side = el("aside", {}, minimap, legend, details);
  document.body.prepend(toolbar, el("main", {}, ...panes.map(({ element }) => element), side));
  document.title = `${session.traces.map(({ name }) => name.replace(/^.*\//, "")).join(", ")} · trace-serve`;
  for (const pane of panes) pane.redraw();
}
