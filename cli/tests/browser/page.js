// Opens the report named on the command line, and fails on any error, dialog or request.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export async function withPage(check) {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert(executablePath, "there is no `chromium` on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    const url = pathToFileURL(process.argv[2]).href;
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.url() !== url && problems.push(`request for ${request.url()}`));
    page.on("dialog", (dialog) => {
      problems.push(`dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
    await page.goto(url);
    assert.deepEqual(problems, []);
    if (process.env.SCREENSHOTS) {
      const path = join(process.env.SCREENSHOTS, `${basename(process.argv[2], ".html")}.png`);
      await page.screenshot({ path, fullPage: true });
    }
    await check(page);
    assert.deepEqual(problems, []);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|Infinity|`/);
  } finally {
    await browser.close();
  }
}

export const texts = (page, selector) => page.locator(selector).allTextContents();

/** Points at shares `x` and `y` of a section's canvas, and returns the tooltip. */
export async function hover(page, section, x, y) {
  const canvas = page.locator(`${section} canvas`);
  const { width, height } = await canvas.boundingBox();
  await canvas.hover({ position: { x: x * width, y: y * height } });
  return page.innerText("#tooltip");
}

/** The share of the heat map's height at which a state's row lies. */
export async function rowOf(page, state) {
  const labels = await texts(page, "#heat-labels .name");
  assert(labels.includes(state));
  return (labels.indexOf(state) + 0.5) / labels.length;
}
