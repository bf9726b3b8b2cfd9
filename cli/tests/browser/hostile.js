// Markup in names, hosts and metadata, in a run that lost one rank and cut another short.

import assert from "node:assert/strict";
import { hover, rowOf, texts, withPage } from "./page.js";

const MARKUP = "</script><img src=x onerror=alert(1)>";

await withPage(async (page) => {
  const names = [MARKUP, "<!--<script>", "\"'&amp;{data}", "__proto__", "a\\u{202e}\\u{1b}b"];
  assert.deepEqual((await texts(page, "#tree .name")).slice(0, 5), names);
  assert.equal(await page.innerText("h1"), "<b>program");
  for (const part of ["#findings", "#slowest", "#facts", "#notes", "#frames", "#latency-about", "#traffic-top", "#details"]) {
    assert((await page.innerText(part)).includes(MARKUP), part);
  }
  assert((await hover(page, "#heat", 0.75, await rowOf(page, MARKUP))).includes(`rank 1 on ${MARKUP} (unfinished)`));
  assert.equal(await page.locator("img, main b, main script").count(), 0);

  assert.match(await page.title(), /^Incomplete/);
  assert(await page.isVisible("#remarks.incomplete"));
  assert.match(await page.innerText("#findings .distorts"), /missing rank 2[^]*unfinished rank 1/);

  assert.equal(await page.locator("#details > div:has-text('Heap use') tbody tr").count(), 30);
  // The times run from microseconds to seconds, so their order is not that of their text.
  const ranks = page.locator("#details > div:has-text('on each rank')");
  await ranks.getByRole("button", { name: "mean" }).dblclick();
  const order = await ranks.locator("tbody .name").allTextContents();
  assert.deepEqual([order[0], order.at(-1)], ["plain 24", MARKUP]);

  assert.match(await page.innerText("#tree .rate"), /^4\.00 <b>\/s$/);

  // The amounts of declared work run from 4 to over two thousand million of their unit.
  const work = page.locator("#details > div:has-text('Declared work')").first();
  await work.getByRole("button", { name: "amount" }).click();
  const amounts = await work.locator("tbody td:nth-child(3)").allTextContents();
  assert.deepEqual([amounts[0], amounts[10], amounts.at(-1)], ["2.15 G<b>", "2.10 M<b>", "4 <b>"]);
});
