// A run with stack samples and a call site.

import assert from "node:assert/strict";
import { texts, withPage } from "./page.js";

await withPage(async (page) => {
  const frame = (name) => page.locator(`.frame[aria-label='${name}']`);
  const [flux, copy] = await Promise.all(["~flux<b>", "~memcpy"].map((name) => frame(name).boundingBox()));
  assert(Math.abs(flux.width / copy.width - 2) < 0.05);
  assert.equal(await frame("~ocean::stencil").count(), 0);
  await page.selectOption("#code-state", "stencil");
  await frame("~flux<b>").hover();
  const [time, error] = await texts(page, "#code tbody tr:first-child td:is(:nth-child(2), :nth-child(3))");
  assert.match(await page.innerText("#tooltip"), new RegExp(`${time} ${error}.*of the self time of stencil\\s+From 200 stack samples`, "s"));
  const shares = await texts(page, "#code tr td:nth-child(4)");
  assert(Math.abs(shares.reduce((sum, share) => sum + parseFloat(share.slice(1)), 0) - 100) < 0.2);

  for (const [text, row] of [["memcpy", "memcpy"], ["residual", "MPI_Allreduce from residual"], ["untimed", "(untimed)"]]) {
    await page.fill("#tree-search", text);
    assert((await texts(page, "#tree .name")).includes(row), text);
  }
  await page.fill("#tree-search", "");

  await frame("~flux<b>").click();
  await page.reload();
  assert.equal(await frame("~memcpy").count(), 0);
  assert.equal(await page.inputValue("#code-state"), "stencil");
  assert.deepEqual(await texts(page, "#code tbody td:first-child"), ["flux<b>", "memcpy"]);
  assert.deepEqual(await texts(page, "#code tbody td:last-child"), ["stencil.c:5", "stencil.c:2"]);
  const lines = await texts(page, "#code .line");
  assert.equal(lines.length, 6);
  assert.match(lines[4], /^~\d\d\.\d%5flux\(\); \/\* <\/script><img/);
  assert.match(await page.innerText("#code-listings"), /written after the run began/);

  await page.selectOption("#code-state", "MPI_Allreduce");
  assert.deepEqual((await texts(page, "#code tbody td")).slice(0, 2), ["residual", "80"]);
  assert.match(await page.innerText("#code-listings"), /not at hand/);
  assert.match(await page.innerText("#latency-about"), /norm\.f90:12/);

  await frame("(other threads)").click();
  assert.deepEqual(await texts(page, "#code .line code"), [""]);
  await frame("all threads").click();
  await frame("halo").click();
  assert.match(await page.innerText("#code-note"), /No stack sample or call site belongs to halo/);
});
