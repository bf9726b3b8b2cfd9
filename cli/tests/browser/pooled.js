// One call on which three threads worked.

import assert from "node:assert/strict";
import { texts, withPage } from "./page.js";

await withPage(async (page) => {
  assert.deepEqual((await texts(page, "#tree th")).slice(3, 6), ["wall", "threads", "self"]);
  assert.deepEqual((await texts(page, "#tree td")).slice(3, 6), ["3.00 s", "7.00 s", "7.00 s"]);
});
