// A reader looks for the slow ranks among a thousand.

import assert from "node:assert/strict";
import { hover, rowOf, texts, withPage } from "./page.js";

async function header(page) {
  assert.equal(await page.innerText("h1"), "ocean");
  assert.match(await page.innerText("#figures"), /Ranks\s+1,000\s[^]*Load balance/);
  assert.match(await page.innerText("#facts"), /\.\/ocean --steps=40[^]*node000[^]*4096 x 4096/);
  assert(await page.isHidden("#remarks"));
}

async function tree(page) {
  const names = () => texts(page, "#tree .name");
  assert.deepEqual((await names()).slice(0, 4), ["main", "step", "MPI_Allreduce", "stencil"]);
  assert.match(await page.innerText("#tree tr:has-text('limiter')"), /~\S+ min\s+±620 ms/);
  assert.doesNotMatch(await page.innerText("#tree tr:has-text('halo')"), /~/);

  await page.click("#tree th button:text-is('state')");
  assert.deepEqual((await names()).slice(0, 5), ["(untimed)", "main", "checkpoint", "read mesh", "step"]);
  await page.click("#tree th button:text-is('calls')");
  await page.click("#tree th button:text-is('calls')");
  assert.deepEqual((await names()).slice(0, 5), ["(untimed)", "main", "read mesh", "checkpoint", "step"]);

  await page.getByLabel("Calls from step").press("Enter");
  assert.equal((await names()).length, 5);
  await page.keyboard.press("Enter");
  assert.equal((await names()).length, 11);

  await page.fill("#tree-search", "waitall");
  assert.deepEqual(await names(), ["main", "step", "halo", "MPI_Waitall"]);
}

async function latency(page) {
  await page.click("#tree .name:text-is('MPI_Waitall')");
  assert.match(await page.innerText("#latency-figures"), /calls\s+40,000[^]*p50\s+[56]\.\d\d ms/);
  assert((await page.locator("#latency-plot rect").count()) > 10);
  await page.selectOption("#latency-state", { label: "limiter" });
  assert.match(await page.innerText("#latency-figures"), /p50\s+~[^]*±/);
  assert.deepEqual(await texts(page, "#heat-labels .chosen"), ["limiter"]);
}

async function flame(page) {
  const frame = (name) => page.locator(`.frame[aria-label='${name}']`);
  const width = async (name) => (await frame(name).boundingBox()).width;
  const whole = await width("all threads");
  assert(Math.abs((await width("stencil")) / whole - 0.398) < 0.005);
  await frame("halo").hover();
  assert.match(await page.innerText("#tooltip"), /halo[^]*40,000 calls/);
  assert.equal(await frame("MPI_Isend").count(), 0);
  await frame("halo").click();
  assert.equal(await width("halo"), whole);
  assert.equal(await frame("MPI_Isend").count(), 1);
  await page.keyboard.press("Escape");
  assert((await width("halo")) < whole / 10);
}

async function heat(page) {
  const row = await rowOf(page, "stencil");
  assert.match(await hover(page, "#heat", 0.6135, row), /rank 613 on node019\s+stencil\s+self time (3\.9|4\.0)\d s/);
  await page.mouse.down();
  await page.mouse.up();
  assert.doesNotMatch(await hover(page, "#heat", 0.001, row), /stands for/);
  const rank = async () => Number(/rank (\d+)/.exec(await page.innerText("#tooltip"))[1]);
  const before = await rank();
  assert(before > 560 && before < 613);
  await page.keyboard.press("ArrowRight");
  assert.equal(await rank(), before + 1);
  await page.click("#heat-reset");
  assert.match(await hover(page, "#heat", 0.1375, row), /rank 137 on node004/);
}

async function traffic(page) {
  assert.match(await hover(page, "#traffic", 0.502, 0.502), /ranks 500–503 → ranks 500–503\s+48.0 MB in 240 messages/);
  assert.match(await hover(page, "#traffic", 0.8, 0.3), /no messages/);
}

async function theme(page) {
  const look = () => page.evaluate(() => [
    getComputedStyle(document.body).backgroundColor,
    document.querySelector("#heat canvas").toDataURL(),
  ]);
  const light = await look();
  await page.click("#theme");
  (await look()).forEach((dark, at) => assert.notEqual(dark, light[at]));
}

await withPage(async (page) => {
  for (const check of [header, tree, latency, flame, heat, traffic, theme]) await check(page);
});
