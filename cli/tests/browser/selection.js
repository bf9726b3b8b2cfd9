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

await withPage(async (page) => {
  for (const check of [firstScreen, slowestRanks, history, frameOpensItsRow, arrowKeys]) await check(page);
});
