// One rank that entered no state.

import assert from "node:assert/strict";
import { texts, withPage } from "./page.js";

await withPage(async (page) => {
  assert.match(await page.innerText("#tree tbody"), /No state to show/);
  assert.deepEqual(await texts(page, "#links a"), ["Flame graph", "Call tree", "Run"]);
});
