// Which style sheets apply, and what scripts have added to them through other interfaces than the CSSOM.

/* global rulesOf, computedValues */
/* exported allRules, sheetsOf, isApplied, describeSheet, registeredProperties */

const SAMPLED_DECLARATIONS = 200;
const SAMPLED_ELEMENTS = 500;

/** @param {Root} root */
function sheetsOf(root) {
  return [...root.styleSheets, ...root.adoptedStyleSheets];
}

/**
 * Those that can be read, with the nested and imported ones.
 * @param {Iterable<CSSStyleSheet | CSSGroupingRule>} sheets
 * @returns {Iterable<CSSRule>}
 */
function* allRules(sheets) {
  for (const sheet of sheets) {
    for (const rule of rulesOf(sheet) ?? []) {
      yield rule;
      if (rule instanceof CSSImportRule && rule.styleSheet) yield* allRules([rule.styleSheet]);
      else if (rule instanceof CSSGroupingRule && !(rule instanceof CSSStyleRule)) yield* allRules([rule]);
    }
  }
}

/**
 * Each declaration that reads the same when it is computed, by a key that rival sheets share.
 * @param {CSSStyleSheet[]} sheets
 */
function plainDeclarations(sheets) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  /** @param {unknown} colour */
  const spelled = (colour) => ((pen.fillStyle = `${colour}`), `${pen.fillStyle}`);
  /** @type {Map<string, () => boolean | null>} Whether it is in force; null if it matches nothing. */
  const found = new Map();
  for (const rule of sheets.flatMap((sheet) => rulesOf(sheet) ?? [])) {
    if (!(rule instanceof CSSStyleRule)) continue;
    for (const name of rule.style) {
      const value = rule.style.getPropertyValue(name).trim();
      const isColour = /^(background-)?color$/.test(name);
      if (!/^(--|font-(family|size)$|display$)/.test(name) && !isColour) continue;
      if (/var\(|^(inherit|initial|unset|revert|currentcolor)/.test(value)) continue;
      if (name === "font-size" && !value.endsWith("px")) continue;
      found.set(`${rule.selectorText}{${name}:${value}`, () => {
        const element = document.querySelector(`:is(${rule.selectorText})`);
        const computed = element && getComputedStyle(element).getPropertyValue(name).trim();
        return element && (isColour ? spelled(computed) === spelled(value) : computed === value);
      });
    }
  }
  return found;
}

/**
 * Sheets with titles are alternatives. Chromium does not tell which of them a script has switched on, so the page is
 * asked whether it looks as only this sheet would make it.
 * @param {CSSStyleSheet} sheet
 */
function isApplied(sheet) {
  if (sheet.disabled) return false;
  if (!sheet.title || "selectedStyleSheetSet" in document) return true;
  const titled = [...document.styleSheets].filter((one) => one.title);
  /** @param {CSSStyleSheet} one */
  const isAlternate = ({ ownerNode: link }) => link instanceof HTMLLinkElement && link.relList.contains("alternate");
  if (!isAlternate(sheet) && sheet.title === titled.find((one) => !isAlternate(one))?.title) return true;
  const rivals = plainDeclarations(titled.filter((one) => one.title !== sheet.title));
  const own = [...plainDeclarations([sheet])].filter(([key]) => !rivals.has(key)).slice(0, SAMPLED_DECLARATIONS);
  const answers = own.map(([, isInForce]) => isInForce()).filter((answer) => answer !== null);
  return answers.filter(Boolean).length * 2 > answers.length;
}

/**
 * Makes the attributes of a sheet that applies say so.
 * @param {CSSStyleSheet} sheet
 * @param {Attributes} attributes
 */
function describeSheet(sheet, attributes) {
  if (sheet.media.length) attributes.set("media", sheet.media.mediaText);
  else attributes.delete("media");
  if (!sheet.title) return;
  attributes.delete("title");
  if (attributes.has("rel")) attributes.set("rel", "stylesheet");
}

/** @type {Map<string, string>} By name, each custom property's rule; empty if it has no type, or a sheet has one. */
const propertyRules = new Map();

/**
 * @param {string} name
 * @param {string} initial
 */
function isInherited(name, initial) {
  const elements = document.getElementsByTagName("*");
  /** @param {Element} element */
  const valueIn = (element) => `${computedValues(element).get(name)}`;
  for (let at = 1; at < SAMPLED_ELEMENTS && elements[at]; at++) {
    const { parentElement } = elements[at];
    if (parentElement && valueIn(parentElement) !== initial) return valueIn(elements[at]) !== initial;
  }
  return true;
}

/**
 * `@property` rules in place of CSS.registerProperty(). No interface lists what was registered, but such a property has
 * a typed value even where nothing sets it.
 * @param {boolean} looksAgain
 */
function registeredProperties(looksAgain) {
  /** @type {Set<string> | undefined} */
  let declared;
  if (looksAgain && document.head?.computedStyleMap) {
    const values = document.head.computedStyleMap();
    for (const name of getComputedStyle(document.head)) {
      if (!name.startsWith("--") || propertyRules.has(name)) continue;
      const value = values.get(name);
      propertyRules.set(name, "");
      if (!value || value instanceof CSSUnparsedValue) continue;
      declared ??= new Set(
        [...allRules(sheetsOf(document))].flatMap((rule) => (rule instanceof CSSPropertyRule ? [rule.name] : [])),
      );
      const syntax = value instanceof CSSUnitValue && value.unit === "px" ? "<length-percentage>" : "*";
      const rule = () => `syntax:"${syntax}";inherits:${isInherited(name, `${value}`)};initial-value:${value}`;
      propertyRules.set(name, declared.has(name) ? "" : `@property ${CSS.escape(name)}{${rule()}}`);
    }
  }
  const rules = [...propertyRules.values()].join("");
  return rules && `@layer revoir{${rules}}`; // They give way to those of a sheet that could not be read.
}
