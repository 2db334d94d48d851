// Fonts that the style sheets do not account for: those that scripts made, and those that the page did without.

/* global allRules, sheetsOf */
/* exported describeFonts */

/** @type {[keyof FontFace, string][]} */
const FONT_DESCRIPTORS = [
  ["weight", "font-weight"],
  ["style", "font-style"],
  ["stretch", "font-stretch"],
  ["unicodeRange", "unicode-range"],
];

/** @type {WeakMap<FontFace, boolean>} */
const isDeclaredFace = new WeakMap();

/** @param {string} family */
const unquoted = (family) => family.replace(/^["']|["']$/g, "");

function declaredFamilies() {
  const rules = [...allRules(sheetsOf(document))].filter((rule) => rule instanceof CSSFontFaceRule);
  return new Set(rules.map(({ style }) => unquoted(style.getPropertyValue("font-family"))));
}

/** @param {FontFace[]} faces */
function facesJson(faces) {
  const described = faces.map((face) => ({
    "font-family": unquoted(face.family),
    ...Object.fromEntries(FONT_DESCRIPTORS.map(([key, name]) => [name, face[key]])),
  }));
  return `[${[...new Set(described.map((face) => JSON.stringify(face)))].sort()}]`;
}

/**
 * A face does not tell its source, so the viewer looks for it among the visit's files. A font that came too late for
 * its `font-display` counts as failed, as does one that a policy refused.
 * @param {Attributes} attributes Those of the root element.
 */
function describeFonts(attributes) {
  /** @type {FontFace[]} */
  const faces = [];
  document.fonts.forEach((face) => faces.push(face)); // Firefox lets a content script iterate in no other way.
  const [loaded, failed] = ["loaded", "error"].map((status) => faces.filter((face) => face.status === status));
  const fresh = loaded.filter((face) => !isDeclaredFace.has(face));
  const families = fresh.length ? declaredFamilies() : new Set();
  for (const face of fresh) isDeclaredFace.set(face, families.has(unquoted(face.family)));
  const undeclared = loaded.filter((face) => !isDeclaredFace.get(face));
  if (undeclared.length) attributes.set("data-revoir-fonts", facesJson(undeclared));
  if (failed.length) attributes.set("data-revoir-failed-fonts", facesJson(failed));
}
