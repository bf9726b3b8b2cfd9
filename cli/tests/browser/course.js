// 120 steps on 1,024 ranks. One state jumps at step 60, and rank 700 falls behind from step 40 on.

import assert from "node:assert/strict";
import { hover, texts, withPage } from "./page.js";

await withPage(async (page) => {
  assert.match(await page.innerText("#findings"), /Sudden change: at step 60, the self time of <b>search/);
  assert.match(await page.innerText("#findings"), /Imbalance builds up: from step (3[5-9]|4[0-5]) on.*rank 700, in force/);
  assert.deepEqual(await texts(page, "#course-layers .name"), ["force", "MPI_Allreduce", "<b>search"]);

  const at = (step) => (step - 0.5) / 119;
  assert.match(await hover(page, "#course-stack", at(10), 0.95), /step 10\s+force: 4\.00 ms\s+in all: 5\.00 ms/);
  assert.match(await hover(page, "#course-stack", at(100), 0.3), /step 100\s+<b>search: 3\.00 ms\s+in all: 13\.0 ms/);
  assert.match(await hover(page, "#course-map", at(110), 702 / 1024), /rank 700 on node10\s+step 110\s+14\.0 ms outside MPI, 2\.00 ×/);
  assert.match(await hover(page, "#course-map", at(110), 0.1), /7\.00 ms outside MPI, 1\.00 ×/);

  await page.selectOption("#course-figure", "Calls");
  await page.reload();
  assert.equal(await page.innerText("#course-title"), "Calls in each step, on the mean rank");
  await page.click("#course-layers button:has-text('<b>search')");
  assert.equal(await page.innerText("#latency-name"), "<b>search");
  assert.equal(await page.locator("main b").count(), 0);
});
