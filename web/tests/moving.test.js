// Zooming, panning and the history, on halo: 8 ranks from 0.000118321 s to 1.542969973 s.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { openViewer, settled } from "./harness.js";
import { addressWhen, colorAt, drag, tipAt, visit } from "./screen.js";

let viewer, page;
before(async () => ({ page } = viewer = await openViewer(["halo.clog2"])));
after(() => viewer.close());

const near = (actual, expected, slack = 1e-6) =>
  assert.ok(actual.length === expected.length && actual.every((value, n) => Math.abs(value - expected[n]) < slack), `${actual} is not ${expected}`);

test("it opens on the whole trace", async () => {
  await settled(page);
  assert.equal(await page.title(), "halo.clog2 · trace-serve");
  assert.equal(await page.getByLabel("Time in view").textContent(), "1.543 s");
  assert.equal(new URL(page.url()).hash, "");
});

test("keys zoom and pan both ways, and back and forward retrace them", async () => {
  await visit(viewer, { time: [0.4, 0.8] });
  await page.keyboard.press("+");
  near((await addressWhen(page, ({ time }) => time[0] > 0.4)).time, [0.5, 0.7]);
  await page.keyboard.press("ArrowRight");
  near((await addressWhen(page, ({ time }) => time[0] > 0.51)).time, [0.54, 0.74]);
  await page.keyboard.press("Shift+ArrowUp");
  await page.keyboard.press("ArrowDown");
  near((await addressWhen(page, ({ panes }) => panes?.[0].rows[0] > 2)).panes[0].rows, [2.8, 6.8]);
  assert.match((await tipAt(page, 0.5, 0.2))[0], /^Row 3 /);
  while ((await addressWhen(page, () => true)).panes) await page.goBack();
  await page.getByRole("button", { name: "Back" }).click();
  near((await addressWhen(page, ({ time }) => time[0] < 0.51)).time, [0.5, 0.7]);
  assert.match((await tipAt(page, 0.5, 0.2))[0], /^Row 1 /);
  await page.getByRole("button", { name: "Forward" }).click();
  await addressWhen(page, ({ time }) => time[0] > 0.51);
  await page.keyboard.press("Home");
  await addressWhen(page, ({ time }) => !time);
});

test("the wheel zooms about the pointer, and dragging pans", async () => {
  await visit(viewer);
  const timeAt = async (across) => Number(/([\d.]+) ms/.exec((await tipAt(page, across, 0.5))[0])[1]);
  const before = await timeAt(0.3);
  await page.mouse.wheel(0, -200);
  const { time } = await addressWhen(page, ({ time }) => time);
  assert.ok(time[1] - time[0] < 1);
  near([await timeAt(0.3)], [before], 3);
  await drag(page, [0.3, 0.5], [0.1, 0.5]);
  near([await timeAt(0.1)], [before], 3);
});

test("a box zooms both ways, and the minimap moves the view", async () => {
  await visit(viewer);
  await drag(page, [0.5, 0.25], [0.75, 0.5], { button: "right" });
  const zoomed = await addressWhen(page, ({ time }) => time);
  near(zoomed.panes[0].rows, [2, 4], 0.05);
  await page.locator(".minimap canvas").click({ position: { x: 1, y: 109 } });
  const moved = await addressWhen(page, ({ time }) => time[0] < 0.1);
  near(moved.time, [0.000118321, 0.000118321 + zoomed.time[1] - zoomed.time[0]]);
  near(moved.panes[0].rows, [6, 8], 0.05);
});

test("zooming in without end still draws", async () => {
  await visit(viewer, { time: [0.94, 0.96], marks: false });
  for (let n = 0; n < 70; n++) await page.keyboard.press("w");
  assert.equal(await colorAt(page, 0.2, 6.5 / 8), "#00ff00");
  assert.equal(await page.getByLabel("Time in view").textContent(), "1 ns");
});

test("a newer view cancels an older one", async () => {
  await visit(viewer);
  let held = false;
  await page.route("**/api/view?*", (route) => (held ? route.continue() : (held = true)));
  await Promise.all([page.waitForRequest("**/api/view?*"), page.keyboard.press("w")]);
  const failed = page.waitForEvent("requestfailed", (request) => request.url().includes("api/view"));
  await page.keyboard.press("w");
  assert.match((await failed).failure().errorText, /ABORTED/);
  await settled(page);
  assert.doesNotMatch(await page.locator(".status").first().textContent(), /answer|short/);
});

test("an address that makes no sense is the whole trace", async () => {
  await visit(viewer, { time: [2, 1], panes: [{ trace: 7 }], depth: "x", palette: 3, active: 1, colors: [["compute", "url(x)"]] });
  assert.equal(await page.getByLabel("Time in view").textContent(), "1.543 s");
});
