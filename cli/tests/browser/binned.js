// Ten thousand ranks share columns, and the slowest is still named.

import assert from "node:assert/strict";
import { hover, rowOf, withPage } from "./page.js";

await withPage(async (page) => {
  assert.match(await page.innerText("#heat-note"), /slowest of every 10 ranks/);
  assert.match(await hover(page, "#heat", 0.0615, await rowOf(page, "stencil")), /rank 613 on node019/);
  // Rank 9,999 bins its peers more coarsely than rank 100 does, yet both land in one matrix.
  assert.match(await hover(page, "#traffic", 0.997, 0.002), /ranks 0–63 → ranks 9984–9999\s+16.0 MB/);
  assert.match(await hover(page, "#traffic", 1.5 / 157, 1.5 / 157), /ranks 64–127 → ranks 64–127\s+1.03 GB/);
});
