// Twenty files, a state on two call paths, and states whose names give them nearly one colour.

import assert from "node:assert/strict";
import { texts, withPage } from "./page.js";

async function files(page) {
  await page.fill("#tree-search", "dump.1");
  assert.equal(await page.locator("#tree-files button").count(), 10);
  await page.fill("#tree-search", "dump.19");
  await page.keyboard.press("Enter");
  assert.deepEqual(await texts(page, "#files .chosen .name"), ["/scratch/<b>Dump.19"]);
  const { y } = await page.locator("#files .chosen").boundingBox();
  assert(y > 0 && y < 900);
  assert.doesNotMatch(await page.innerText("#details"), /Dump/);
  await page.fill("#tree-search", "");
  assert(await page.isHidden("#tree-files"));
}

async function ownDurations(page) {
  await page.locator("#tree tr:has-text('format')").nth(1).click();
  assert.match(await page.innerText("#latency-figures"), /calls\s+10,000\s+min\s+30\.0 µs/i);
  assert.match(await page.innerText("#latency-paths"), /^Only the calls on the chosen path, below phase/);
  await page.selectOption("#latency-state", { label: "format" });
  assert.match(await page.innerText("#latency-figures"), /calls\s+210,000/i);
  assert.equal(await page.innerText("#latency-paths"), "The calls on all 2 paths.");
}

async function colours(page) {
  const all = await page.locator("#tree .swatch").evaluateAll((swatches) => swatches.map((swatch) => swatch.style.background));
  const distinct = [...new Set(all)].map((color) => color.match(/\d+/g).map(Number));
  // Ten states and the time in no state.
  assert.equal(distinct.length, 11);
  for (const [at, one] of distinct.entries()) {
    for (const other of distinct.slice(0, at)) assert(Math.hypot(...one.map((own, channel) => own - other[channel])) > 35, `${one} is like ${other}`);
  }
}

await withPage(async (page) => {
  assert.equal(await page.locator("#tree td:nth-child(3):text-is('≥1')").count(), 1);
  await colours(page);
  await ownDurations(page);
  await files(page);
});
