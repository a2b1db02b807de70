// Traces of other kinds: hostile, wide, with composites, cut short, and several at once.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { openViewer, settled } from "./harness.js";
import { addressWhen, colorAt, point, tipAt, visit } from "./screen.js";

test("a category named <script> stays text, and so does a file's name", async () => {
  const [name, file] = ["<script>alert(1)</script>", "<img src=x>.slog2"];
  const prepare = `perl -0777 -pe 's|compute\\0.{24}|pack("a32", "${name}")|se' halo.clog2 | clog2-to-slog2 -q -o '${file}'`;
  const viewer = await openViewer([file], { prepare });
  const { page } = viewer;
  await visit(viewer, { time: [0.9, 1], range: [0.9, 1], marks: false });
  await page.locator(".statistics").getByText(name).waitFor();
  assert.equal((await tipAt(page, 0.2, 6.5 / 8)).at(-1), name);
  await page.mouse.down().then(() => page.mouse.up());
  for (const part of [".legend", ".details"]) await page.locator(part).getByText(name).waitFor();
  assert.equal(await page.locator("body script, body img").count(), 0);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "SVG" }).click()]);
  const svg = readFileSync(await download.path(), "utf8");
  assert.ok(svg.includes("&lt;script&gt;alert(1)") && !svg.includes("<script") && !svg.includes("<img"));
  await viewer.close();
});

test("without the token there is no page, and a server that has ended is reported", async () => {
  const viewer = await openViewer(["ring.slog2"]);
  const { page, url } = viewer;
  const stranger = await page.context().newPage();
  await settled(page);
  for (const path of ["/", "/api/session"]) assert.equal((await stranger.goto(new URL(path, url).href)).status(), 403);
  await stranger.close();
  await viewer.stop();
  await page.keyboard.press("w");
  await page.getByText("trace-serve does not answer").waitFor();
  await viewer.close();
});

test("with more rows than pixels it says so, and groups fold", async () => {
  const viewer = await openViewer(["wide.slog2"], { prepare: "slog2-merge -q $(printf 'halo-skewed.slog2 %.0s' {1..100}) -o wide.slog2" });
  const { page } = viewer;
  await visit(viewer, { marks: false });
  assert.match(await page.locator(".status").first().textContent(), /^\d+ of 800 rows drawn$/);
  const pane = { trace: 0, map: 0, rows: [0, 16], folded: [], row: 0 };
  await visit(viewer, { marks: false, panes: [pane] });
  assert.match((await tipAt(page, 0.5, 0.2))[0], /^Row [^ ]*:3 /);
  await page.mouse.click(...(await point(page, 0.01, 0.1)));
  assert.deepEqual((await addressWhen(page, ({ panes }) => panes[0].folded.length)).panes, [{ ...pane, rows: [0, 9], folded: ["0"] }]);
  // The eight rows of the first source now share the first ninth.
  assert.match((await tipAt(page, 0.5, 7.5 / 8 / 9))[0], /^Row [^ ]*:7 /);
  assert.match((await tipAt(page, 0.5, 0.2))[0], /^Row [^ ]*:0 /);
  await viewer.close();
});

test("a click shows a state's composite", async () => {
  const prepare = "slog2-composite -q pvfs2-server.slog2 --major Job --minor BMI,Trove,Flow --same jid | slog2-lineidmap -q -o jobs.slog2";
  const viewer = await openViewer(["jobs.slog2"], { prepare });
  const { page } = viewer;
  // The job with jid 5 runs on the first of 20 lanes from 2.08 ms to 33.35 ms.
  await visit(viewer, { time: [0.0021, 0.0022] });
  await page.mouse.click(...(await point(page, 0.5, 0.025)));
  await page.getByText("Part of the composite").waitFor();
  const text = await page.locator(".details details[open]").first().textContent();
  assert.match(text, /^Job31\.27 ms.*jid5.*COMP_TYPJob.*MembersJob.*Trove/);
  await viewer.close();
});

test("two panes show two files or two maps, with linked time", async () => {
  const viewer = await openViewer(["halo.clog2", "threads.slog2", "calm.clog2"]);
  const { page } = viewer;
  await visit(viewer, { marks: false });
  await page.getByLabel("File").nth(1).selectOption({ label: "calm.clog2" });
  await tipAt(page, 0.5, 0.5, 1);
  await page.mouse.wheel(0, -200);
  await addressWhen(page, ({ time }) => time);
  const timeIn = async (pane) => parseFloat((await tipAt(page, 0.6, 0.3, pane))[0].split(" · ").at(-1));
  assert.ok(Math.abs((await timeIn(0)) / (await timeIn(1)) - 1) < 0.01);
  await page.getByLabel("File").nth(1).selectOption({ label: "halo.clog2" });
  await settled(page);
  await page.getByLabel("Line map").nth(1).selectOption({ label: "Communicator View" });
  assert.match((await tipAt(page, 0.6, 0.01, 1))[0], /^Row 0\/0 /);
  assert.match((await tipAt(page, 0.6, 0.01, 0))[0], /^Row 0 /);
  await page.getByRole("button", { name: "One pane or two" }).click();
  await settled(page);
  assert.equal(await page.locator(".pane:visible").count(), 1);
  await viewer.close();
});

test("where a killed rank's data ends there is no data, not idleness", async () => {
  const viewer = await openViewer(["--salvage", "killed"]);
  const { page } = viewer;
  await visit(viewer, { time: [0.04, 0.05], marks: false });
  assert.equal(await page.locator(".status").first().textContent(), "the run's data is incomplete");
  assert.equal((await tipAt(page, 0.3, 0.25)).at(-1), "no data");
  assert.notEqual(await colorAt(page, 0.3, 0.25), "#f3f4f6");
  await viewer.close();
});

test("a counter is a graph of its values", async () => {
  const sample = (ts, value) => ({ ph: "C", name: "heap", pid: 1, ts, args: { value } });
  const events = [{ ph: "X", name: "work", pid: 1, tid: 1, ts: 0, dur: 4e6 }, sample(0, 10), sample(2e6, 40), sample(4e6, 40)];
  const viewer = await openViewer(["t.json"], { prepare: `echo '${JSON.stringify(events)}' > t.json` });
  const { page } = viewer;
  await visit(viewer, { colors: [["heap", "#112233"]] });
  assert.deepEqual([(await tipAt(page, 0.3, 0.7))[1], (await tipAt(page, 0.8, 0.7))[1]], ["heap10", "heap40"]);
  const filled = async (across, down) => (await colorAt(page, across, down)) === "#112233";
  assert.deepEqual([await filled(0.3, 0.9), await filled(0.3, 0.85), await filled(0.8, 0.55)], [true, false, true]);
  await page.mouse.down().then(() => page.mouse.up());
  assert.equal(await page.locator(".details dd").last().textContent(), "40.0");
  await viewer.close();
});

test("a trace with nothing in it opens", async () => {
  const viewer = await openViewer(["none.slog2"], { prepare: "slog2-filter -q ring.slog2 --time 100s: -o none.slog2" });
  const { page } = viewer;
  await visit(viewer, { stack: true, summary: true });
  for (const key of ["w", "j", "]", "r", "Shift+ArrowUp"]) await page.keyboard.press(key);
  await page.mouse.click(...(await point(page, 0.5, 0.3)));
  await settled(page);
  assert.equal(await page.locator(".status").first().textContent(), "");
  assert.equal(await page.locator(".legend li").count(), 0);
  await viewer.close();
});

test("until the index is built the view is painted, and the page says how far that is", async () => {
  const viewer = await openViewer(["halo.clog2"]);
  const { page, requests } = viewer;
  await visit(viewer, { time: [0.9, 1], marks: false });
  const colors = async () => Promise.all([0.2, 0.5, 0.8].map((x) => colorAt(page, x, 6.5 / 8)));
  const indexed = await colors();
  await page.route("**/api/index?*", (route) => route.fulfill({ json: { ready: false, done: 0.427 } }));
  await page.reload();
  await page.getByText("indexing, 42%").waitFor();
  await settled(page);
  const views = () => requests.filter((address) => address.includes("api/view"));
  assert.match(views().at(-1), /painted=true/);
  assert.deepEqual(await colors(), indexed);
  await page.unroute("**/api/index?*");
  await page.getByText("indexing").waitFor({ state: "hidden" });
  await settled(page);
  assert.doesNotMatch(views().at(-1), /painted/);
  assert.deepEqual(await colors(), indexed);
  await viewer.close();
});
