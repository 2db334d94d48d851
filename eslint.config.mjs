import js from "@eslint/js";
import globals from "globals";
import tsconfig from "./tsconfig.json" with { type: "json" };

export default [
  // The files that are older than these checks are listed once, for tsc and for ESLint.
  { ignores: [".venv", "build", "dist", ...tsconfig.exclude] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  // These are joined into one script, so they export by a comment.
  {
    files: ["src/revoir/record/rendering/page/*.js", "tests/support/browsers/sight/*.js"],
    languageOptions: { sourceType: "script" },
  },
  {
    files: ["src/revoir/hosting/extension/web_extension/**/*.js"],
    languageOptions: { globals: { ...globals.webextensions, revoirWorld: "readonly" } },
  },
];
