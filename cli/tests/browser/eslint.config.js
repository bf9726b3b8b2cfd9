import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // The tests run in Node.js, and hand some functions to the page.
  { files: ["cli/tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["cli/src/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
];
