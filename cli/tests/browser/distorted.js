// A run in which recording took a third of the time.

import assert from "node:assert/strict";
import { texts, withPage } from "./page.js";

await withPage(async (page) => {
  const cells = async (row) => (await texts(page, `${row} td`)).slice(0, 5);
  assert.deepEqual(await cells("#tree-overhead"), ["(overhead)", "33.3%", "", "500 ms", "500 ms"]);
  assert.deepEqual(await cells("#tree tr:has-text('mass')"), ["Body::mass", "?2.7%", "20,000,000", "?40.0 ms", "?40.0 ms"]);
  assert.deepEqual(await cells("#tree tr:has-text('dot')"), ["Vec3::dot (stopped)", "≥0.7%", "≥500", "≥10.0 ms", "≥10.0 ms"]);
  assert.match(await page.innerText("#findings .setting"), /^timed-state tune \S+$/);

  const frame = (name) => page.locator(`.frame[aria-label='${name}']`);
  const [whole, ours] = await Promise.all(["all threads", "(overhead)"].map((name) => frame(name).boundingBox()));
  assert(Math.abs(ours.width / whole.width - 1 / 3) < 0.005);
  await frame("Body::mass").hover();
  assert.match(await page.innerText("#tooltip"), /too short to measure/);
  await frame("(overhead)").click();
  await page.keyboard.press("Escape");
  assert.equal(await frame("walk").count(), 1);
});
