// A reader follows the first finding, sends a link, reloads and goes back.

import assert from "node:assert/strict";
import { hover, rowOf, texts, withPage } from "./page.js";

/** What each part of the page shows as chosen. */
const shown = async (page) => ({
  row: await texts(page, "#tree tr[aria-selected=true] .name"),
  frame: await texts(page, "#frames [aria-current]"),
  plot: await page.innerText("#latency-name"),
  menu: await page.locator("#latency-state option:checked").textContent(),
  figures: await page.innerText("#latency-figures"),
  heat: await texts(page, "#heat-labels .chosen .name"),
  heatFigure: await page.inputValue("#heat-figure"),
  rank: await texts(page, "#slowest > :first-child .chosen .name"),
});

async function assertChosen(page, state) {
  const { row, plot, menu, heat } = await shown(page);
  assert.deepEqual([row, plot, menu, heat], [[state], state, state, [state]]);
}

async function firstScreen(page) {
  await page.setViewportSize({ width: 1280, height: 720 });
  assert.match(await page.innerText("#findings li"), /^Load imbalance: 33\.\d% of the run is waiting for ranks 137, 613/);
  const { y, height } = await page.locator("#frames").boundingBox();
  assert(y + height < 720);
  await assertChosen(page, "stencil");
}

async function slowestRanks(page) {
  const lists = page.locator("#slowest > div");
  for (const list of [lists.first(), lists.last()]) {
    assert.deepEqual((await list.locator(".name").allTextContents()).slice(0, 3), ["rank 613 on node019", "rank 137 on node004", "rank 614 on node019"]);
  }
  assert.match(await hover(page, "#heat", 612.5 / 640, await rowOf(page, "(outside MPI)")), /rank 613 on node019\s+\(outside MPI\)/);
  assert.match(await hover(page, "#heat", 0.5, await rowOf(page, "(untimed)")), /50\.0 ms, 1\.00 × the median/);
}

async function history(page) {
  const steps = [
    () => page.selectOption("#latency-state", { label: "limiter" }),
    () => page.click(".frame[aria-label=halo]"),
    () => page.click("#tree tr:has-text('checkpoint') td:nth-child(3)"),
    () => page.click("#findings a:text-is('stencil')"),
    () => page.selectOption("#heat-figure", "total"),
    () => page.click("#findings a:text-is('Rank 613')"),
  ];
  const states = ["limiter", "halo", "checkpoint", "stencil", "stencil", "stencil"];
  const seen = [await shown(page)];
  for (const [at, step] of steps.entries()) {
    await step();
    await assertChosen(page, states[at]);
    seen.push(await shown(page));
  }
  assert.deepEqual([seen[2].frame, seen[3].frame, seen[6].rank], [["halo"], ["all threads"], ["rank 613 on node019"]]);

  const link = page.url();
  await page.click("#links a:text-is('Run')");
  assert.deepEqual([page.url(), await page.evaluate(() => document.activeElement.id)], [link, "run"]);
  await page.goBack();
  assert.equal(page.url(), link);
  await page.reload();
  assert.deepEqual(await shown(page), seen.at(-1));
  // Leaving the page makes the browser restore its menus, which must not outvote the address.
  await page.goto("about:blank");
  for (const expected of seen.reverse()) {
    await page.goBack();
    await page.evaluate(() => new Promise(requestAnimationFrame));
    assert.deepEqual(await shown(page), expected);
  }
  await page.goto(`${link.split("#")[0]}#state=gone&path=999&zoom=__proto__&rank=-5&heat-figure=%`);
  await page.reload();
  await assertChosen(page, "stencil");
}

async function frameOpensItsRow(page) {
  await page.click("#tree-collapse");
  await page.fill("#tree-search", "mesh");
  await page.click(".frame[aria-label=MPI_Waitall]");
  await assertChosen(page, "MPI_Waitall");
  const { y, height } = await page.locator("#tree tr[aria-selected=true]").boundingBox();
  assert(y > 0 && y + height <= 720);
}

async function arrowKeys(page) {
  await page.click("#tree-collapse");
  await page.click("#tree .name:text-is('main')");
  const entries = await page.evaluate(() => window.history.length);
  const walk = [
    ["ArrowRight", "main"], ["ArrowRight", "step"], ["ArrowRight", "step"], ["ArrowDown", "MPI_Allreduce"],
    ["ArrowLeft", "step"], ["ArrowLeft", "step"], ["ArrowDown", "checkpoint"], ["ArrowUp", "step"],
    ["End", "(untimed)"], ["Home", "main"],
  ];
  for (const [key, state] of walk) {
    await page.keyboard.press(key);
    await assertChosen(page, state);
  }
  assert.equal(await page.evaluate(() => window.history.length), entries);
}

async function accountLeadsToEvidence(page) {
  const parts = await page.locator("#account button").evaluateAll((all) => all.map((part) => part.ariaLabel));
  assert.match(parts.slice(0, 2).join(), /^compute \d\d\.\d%,waiting in MPI \d\d\.\d%$/);
  await page.click("#account button:nth-child(2)");
  assert.equal(await page.evaluate(() => document.activeElement.id), "heat");
}

async function reloadKeepsSearchSortAndTheme(page) {
  await page.click("#theme");
  await page.click("#tree th:has-text('share') button");
  await page.click("#tree th:has-text('share') button");
  assert.equal((await texts(page, "#tree .name"))[0], "(untimed)");
  await page.fill("#tree-search", "halo");
  await page.keyboard.press("Enter");
  await page.reload();
  assert.deepEqual(await texts(page, "#tree .name"), ["main", "step", "halo"]);
  await assertChosen(page, "halo");
  assert.equal(await page.locator("html.dark #tree th[aria-sort=ascending]").innerText(), "share");
  await page.click("#tree tr[aria-selected=true] .twist");
  assert.deepEqual((await texts(page, "#tree .name")).slice(3), ["MPI_Isend", "MPI_Waitall"]);
}

async function heatMapKeepsItsRank(page) {
  const canvas = page.locator("#heat canvas");
  const { width, height } = await canvas.boundingBox();
  await canvas.dblclick({ position: { x: (612.5 / 640) * width, y: (await rowOf(page, "stencil")) * height } });
  assert.equal(await page.innerText("#heat .marker"), "rank 613");
  await page.keyboard.press("ArrowLeft");
  assert.match(await page.innerText("#tooltip"), /^rank 612 /);

  const link = page.url();
  await page.goto("about:blank");
  await page.goto(link);
  const { y } = await page.locator("#heat").boundingBox();
  assert(y >= 0 && y < 360);
}

await withPage(async (page) => {
  const checks = [firstScreen, slowestRanks, history, frameOpensItsRow, arrowKeys, accountLeadsToEvidence, reloadKeepsSearchSortAndTheme, heatMapKeepsItsRank];
  for (const check of checks) await check(page);
});
