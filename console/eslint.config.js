import js from "@eslint/js";
import globals from "globals";

const markup = "^(innerHTML|outerHTML|insertAdjacentHTML|setHTMLUnsafe|createContextualFragment|srcdoc|write|writeln)$";
const message = "Names and row values must stay text. Build elements with dom.js.";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error", "no-shadow": "error" } },
  {
    files: ["site/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-restricted-globals": ["error", { name: "DOMParser", message }],
      "no-restricted-syntax": [
        "error",
        { selector: `Identifier[name=/${markup}/]`, message },
        { selector: `Literal[value=/${markup}/]`, message },
      ],
    },
  },
  // A test also holds functions that run in the page.
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
