// The rules for all JavaScript in the repository. `npm run lint` applies them from its root.

import js from "@eslint/js";
import globals from "globals";

const HTML_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

const UNBUNDLED_FORMS = [
  "ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression",
  "ExportDefaultDeclaration, ExportAllDeclaration, ExportSpecifier",
  "ExportNamedDeclaration > VariableDeclaration[kind='let']",
];

/** V8's own functions, as in `%OptimizeFunctionOnNextCall(f)`, are syntax that ESLint lacks. */
const V8_INTRINSICS = {
  preprocess: (text) => [text.replace(/%(?=[A-Z]\w+\()/g, "globalThis.")],
  postprocess: (messages) => messages.flat(),
};

export default [
  // The fixtures are what bundlers and profilers wrote, and the fuzzers start from copies of them.
  { ignores: ["**/target/", "tests/fixtures/", "fuzz/corpus/"] },
  js.configs.recommended,
  {
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error" },
  },
  {
    files: ["page/web/**", "converters/src/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-syntax": [
        "error",
        ...UNBUNDLED_FORMS.map((selector) => ({
          selector,
          message: "src/script.rs cannot bundle this.",
        })),
      ],
      "no-restricted-properties": [
        "error",
        ...HTML_SINKS.map((property) => ({ property, message: "A profile's text is not HTML." })),
      ],
    },
  },
  {
    // These run in Node, and hand functions to the browser.
    files: ["page/{tests,tools}/**", "tests/programs/**/*.{js,mjs}", "bench/**/*.{js,mjs}"],
    languageOptions: { globals: { ...globals.node, ...globals.browser, gc: "readonly" } },
  },
  { files: ["tests/programs/**/*.js"], processor: V8_INTRINSICS },
];
