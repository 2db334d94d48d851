import js from "@eslint/js";
import globals from "globals";
import tsconfig from "./tsconfig.json" with { type: "json" };

export default [
  // The files that are older than these checks are listed once, for tsc and for ESLint.
  { ignores: [".venv", "build", "dist", ...tsconfig.exclude] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
];
