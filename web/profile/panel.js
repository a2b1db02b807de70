// The profile of each input as a tab of the viewer. It is made when its tab is first opened.

import { getBytes, getJson } from "../api.js";
import { el } from "../dom.js";
import { profileView } from "./view.js";

/** @import { Host } from "../store.js" */

/** @param {Host} host */
export async function mount(host) {
  /** @type {{names: string[], open: boolean}} */
  const { names, open } = await getJson("profile/inputs");
  names.forEach((name, input) => {
    const tab = host.addTab(names.length > 1 ? `Profile of ${name.split("/").pop()}` : "Profile", (open && input === 0) || undefined);
    const observer = new ResizeObserver(async () => {
      if (!tab.clientWidth) return;
      observer.disconnect();
      tab.append(el("p", { className: "hint profile-status" }, `Profiling ${name}…`));
      try {
        tab.replaceChildren(profileView(await getBytes("profile/data", { input }), host.store));
      } catch (error) {
        tab.replaceChildren(el("p", { className: "failure profile-status", role: "alert" }, String(error)));
      }
    });
    observer.observe(tab);
  });
}
