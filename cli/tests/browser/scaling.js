// Three runs at each of five sizes, with a serial part that has markup in its name.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { texts, withPage } from "./page.js";

await withPage(async (page) => {
  assert.match(await page.innerText("#findings"), /limited by <\/svg><img src=x onerror=alert\(1\)>&.*serial part/);
  assert.equal(await page.locator("img").count(), 0);
  assert((await texts(page, "td")).includes("load balance"));

  const places = (selector) => page.locator(selector).first().evaluate((line) => [...line.points].map(({ x, y }) => [x, y]));
  const [ideal, measured] = [await places("#speed-up .ideal"), await places("#speed-up .ideal + polyline")];
  // Each size is four times the one before, so on log-log axes the ideal's points are evenly spaced.
  const steps = ideal.slice(1).map(([x, y], at) => [x - ideal[at][0], ideal[at][1] - y]);
  assert(steps.length === 4 && steps.every(([x, y]) => Math.abs(x - steps[0][0]) < 0.2 && Math.abs(y - steps[0][1]) < 0.2 && y > 0));
  assert.deepEqual(measured[0], ideal[0]);
  const shown = 4 ** ((ideal[0][1] - measured[4][1]) / steps[0][1]);
  const tabled = Number(await page.locator("tr:has(td:first-child:text-is('256')) td:nth-child(6)").innerText());
  assert(Math.abs(shown / tabled - 1) < 0.01, `${shown} and ${tabled}`);
  assert.equal(await page.locator("#time .range").count(), 5);

  const colors = () => page.evaluate(() => [getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector("svg text")).fill]);
  assert.deepEqual(await colors(), ["rgb(244, 245, 247)", "rgb(27, 34, 48)"]);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.deepEqual(await colors(), ["rgb(17, 21, 28)", "rgb(228, 232, 239)"]);

  for (const plot of ["time", "speed-up", "efficiency", "states"]) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#${plot} a`)]);
    assert.equal(download.suggestedFilename(), `scaling-${plot}.svg`);
    const read = await page.evaluate((text) => {
      const image = new DOMParser().parseFromString(text, "image/svg+xml");
      return [image.documentElement instanceof SVGSVGElement, image.querySelector("parsererror")?.textContent, image.querySelectorAll(".point").length];
    }, readFileSync(await download.path(), "utf8"));
    assert.deepEqual(read, [true, undefined, await page.locator(`#${plot} .point`).count()]);
  }
});
