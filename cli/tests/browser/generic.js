// A hundred states with long generic names, and one that only rank 2 runs.

import assert from "node:assert/strict";
import { hover, rowOf, texts, withPage } from "./page.js";

/** The texts of the elements that show all of their text. */
const uncut = (page, selector) => page.locator(selector).evaluateAll((nodes) =>
  nodes.filter((node) => node.scrollWidth <= node.clientWidth).map((node) => node.textContent));

await withPage(async (page) => {
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.click("#tree-expand");
  const box = await page.locator("#tree .scroll").boundingBox();
  const p99 = await page.locator("#tree th:has-text('p99')").boundingBox();
  assert(p99.x + p99.width <= box.x + box.width);
  assert.equal(new Set(await uncut(page, "#tree .name")).size, 102);

  const table = page.locator("#details > div").first();
  assert.equal(await table.locator("tbody tr:visible").count(), 8);
  assert(await table.locator("tfoot :text-is('(untimed)')").isVisible());
  await table.getByRole("button", { name: "Show all 101 rows" }).click();
  assert.equal(await table.locator("tbody tr:visible").count(), 101);

  assert.equal(await page.locator("#heat-labels button:visible").count(), 20);
  await page.click("#heat-more");
  assert.equal(new Set(await uncut(page, "#heat-labels .name")).size, 101);
  assert.deepEqual(await texts(page, "#heat-labels .only"), ["rank 2 only"]);
  const row = await rowOf(page, "write mesh");
  assert.match(await hover(page, "#heat", 0.6, row), /rank 2[^]*900 ms, while most ranks have none/);
  const pixel = (section, x, y) => page.locator(`${section} canvas`).evaluate((canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x, Math.floor(y * canvas.height), 1, 1).data], [x, y]);
  const [red, green] = await pixel("#heat", 2, row);
  assert(red > 2 * green);

  // Amounts that differ by a millionth have one colour, since the scale begins at zero.
  assert.deepEqual(await pixel("#traffic", 1, 0), await pixel("#traffic", 0, 0.9));
  assert.match(await page.innerText("#traffic-legend"), /^0 B\s+1\.00 MB$/);
  assert.deepEqual(await texts(page, "#traffic-senders span"), ["from 0", "from 1", "from 2", "from 3"]);

  await page.setViewportSize({ width: 420, height: 800 });
  await page.locator("#tree .scroll").evaluate((box) => box.scrollTo(box.scrollWidth, 0));
  const name = await page.locator("#tree .name").first().boundingBox();
  assert(name.x > 0 && name.width >= 100 && name.x + name.width < 420);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
