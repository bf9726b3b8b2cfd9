// A program without annotations, on three hosts, whose ranks send unequal amounts.

import assert from "node:assert/strict";
import { hover, texts, withPage } from "./page.js";

async function ownTree(page) {
  const box = (name) => page.locator(`.frame[aria-label='${name}']`).first().boundingBox();
  const [main, step, halo, send] = await Promise.all(["~main", "~step", "~halo", "MPI_Send"].map(box));
  assert.deepEqual([step.y, halo.y, send.y], [1, 2, 3].map((depth) => main.y + 24 * depth));
  assert(send.y < 900 && Math.abs(send.width - halo.width) < 1);
  assert.equal(await page.locator(".frame[aria-label='(untimed)']").count(), 0);

  await page.click("#tree-expand");
  const rows = await page.locator("#tree tbody tr").evaluateAll((all) =>
    all.map((row) => [row.ariaLevel, row.querySelector(".name").textContent, row.cells[2].textContent, row.cells[3].textContent].join(" ")));
  assert.deepEqual(rows, [
    "1 main - ~14.8 s",
    "2 step - ~7.95 s",
    "3 force - ~5.70 s",
    "3 halo - ~2.25 s",
    "4 MPI_Send - ~2.25 s",
    "2 dump - ~6.00 s",
    "3 fwrite 15 6.00 s",
    "2 set_up - ~900 ms",
    "3 halo - ~750 ms",
    "4 MPI_Send - ~750 ms",
    "3 MPI_Barrier 3 30.0 ms",
    "1 (unknown callers) - ~6.00 ms",
    "2 finish - ~6.00 ms",
    "3 MPI_Barrier 3 6.00 ms",
    "1 (no samples)  150 ms",
  ]);

  await page.fill("#tree-search", "forc");
  await page.keyboard.press("Enter");
  assert.deepEqual(await texts(page, "#tree .name"), ["main", "step", "force"]);
  assert.deepEqual(await texts(page, "#tree tr[aria-selected=true] .name"), ["force"]);
  assert.equal((await texts(page, "#code tbody td"))[0], "force");
}

async function traffic(page) {
  assert.match(await hover(page, "#traffic", 2.5 / 3, 0.5 / 3), /rank 0 on node-a → rank 2 on node-c\s+9\.00 MB in 2 messages/);
  assert.match(await hover(page, "#traffic", 0.5 / 3, 2.5 / 3), /rank 2 on node-c → rank 0 on node-a\s+no messages/);
  const senders = () => texts(page, "#traffic-top tbody td:first-child");
  assert.deepEqual(await senders(), ["rank 0 on node-a", "rank 1 on node-b"]);
  await page.selectOption("#traffic-figure", "messages");
  assert.deepEqual(await senders(), ["rank 1 on node-b", "rank 0 on node-a"]);
  assert.match(await page.innerText("#facts"), /node-a \(rank 0\) and 2 others/);
}

await withPage(async (page) => {
  await ownTree(page);
  await traffic(page);
  await page.setViewportSize({ width: 400, height: 800 });
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
