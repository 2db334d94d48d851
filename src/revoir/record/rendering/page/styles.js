// Style sheets as they are now. The author's text is preferred, because the CSSOM's own text loses detail.

const FROZEN = [
  ...words(`display position top right bottom left z-index float clear box-sizing width height min-width min-height
  max-width max-height margin-top margin-right margin-bottom margin-left padding-top padding-right padding-bottom
  padding-left border-top border-right border-bottom border-left border-radius border-collapse border-spacing color
  background-color background-image font-family font-size font-weight font-style line-height text-align
  text-decoration-line text-transform white-space vertical-align list-style-type opacity visibility overflow-x
  overflow-y transform transform-origin translate scale rotate box-shadow filter flex-grow flex-shrink flex-basis
  flex-direction flex-wrap align-items align-self justify-content row-gap column-gap grid-area object-fit
  image-rendering mix-blend-mode pointer-events`),
];

/** Declarations that give an element its present look, for when the page's selectors will no longer reach it. */
function frozenStyle(element, properties = FROZEN) {
  const values = computedValues(element);
  // A button or field loses its native look once its border or background is set at all.
  const isNative = `${values.get("appearance")}` === "auto" && /inset|outset/.test(values.get("border-top-style"));
  if (isNative) properties = properties.filter((name) => !/^(border|background)/.test(name));
  return properties.map((name) => `${name}:${values.get(name) ?? "unset"}!important`).join(";");
}

function usedSize(element) {
  const { width, height } = getComputedStyle(element);
  return width.endsWith("px") && height.endsWith("px") ? `width:${width}!important;height:${height}!important` : "";
}

/** A sheet's rules, or null for a sheet of another origin, which the page cannot have changed either. */
function rulesOf(sheet) {
  try {
    return [...sheet.cssRules];
  } catch (error) {
    if (error.name === "SecurityError" || error.name === "InvalidAccessError") return null;
    throw error;
  }
}

// A constructed sheet drops @import, so imports stay out of the comparison.
const signatureOf = (rules) => rules.map((rule) => (rule instanceof CSSImportRule ? "" : rule.cssText)).join("");

function signatureOfSource(source) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(source);
  return signatureOf(rulesOf(sheet));
}

const sheetStates = new WeakMap();

/** Whether a script has changed a sheet. Until its source is known, the sheet as first seen stands in for it. */
function wasEdited(sheet, source, hurried) {
  const rules = rulesOf(sheet);
  if (!rules || (hurried && source === undefined && !sheetStates.has(sheet))) return false;
  let state = sheetStates.get(sheet);
  if (hurried && state?.count === rules.length) return state.edited;
  const signature = signatureOf(rules);
  state ??= { original: source === undefined ? signature : signatureOfSource(source) };
  sheetStates.set(sheet, Object.assign(state, { count: rules.length, edited: signature !== state.original }));
  return state.edited;
}

function learnSource(sheet, source) {
  const state = sheetStates.get(sheet);
  if (source !== null) state.original = signatureOfSource(source);
  state.wasAsked = true;
  return source !== null && wasEdited(sheet, undefined, false);
}

const EMPTY_LONGHAND = /([\w-]+): ( ?!important)?;/g;
const HAS_EMPTY_LONGHAND = /: (;| ?!important)/;

// After `border: var(--a); border-top: 0` the CSSOM gives the other borders no text. An element that matches has them.
function withLonghands(css, valueOf) {
  if (!HAS_EMPTY_LONGHAND.test(css)) return css;
  const filled = (whole, name, flag = "") => (name.startsWith("--") ? whole : `${name}: ${valueOf(name) ?? ""}${flag};`);
  return css.replace(EMPTY_LONGHAND, filled);
}

function ruleText(rule, root) {
  const text = rule.cssText;
  if (!HAS_EMPTY_LONGHAND.test(text)) return text;
  if (!(rule instanceof CSSStyleRule)) {
    if (!(rule instanceof CSSGroupingRule)) return text;
    return `${text.slice(0, text.indexOf("{"))}{${rulesOf(rule).map((inner) => ruleText(inner, root)).join("\n")}}`;
  }
  const [, selector, pseudo] = rule.selectorText.match(/^(.*?)(::(?:before|after))?$/s);
  const isHost = /^:host(\([^)]*\))?$/.test(selector);
  const query = `:is(${selector})`;
  const sample = isHost ? root.host : CSS.supports(`selector(${query})`) && root.querySelector(query);
  if (!sample) return text;
  const style = getComputedStyle(sample, pseudo);
  return withLonghands(text, (name) => style.getPropertyValue(name));
}

const URL_OR_STRING = /url\(\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^"')\s]*))\s*\)|"(?:[^"\\]|\\.)*"/g;

function withAbsoluteUrls(css, base) {
  return css.replace(URL_OR_STRING, (whole, double, single, bare) => {
    const url = double ?? single ?? bare;
    if (!url || /^(#|data:)/.test(url) || !URL.canParse(url, base)) return whole;
    return `url("${new URL(url, base).href}")`;
  });
}

function sheetText(sheet, root) {
  const css = rulesOf(sheet).map((rule) => ruleText(rule, root)).join("\n");
  return sheet.href ? withAbsoluteUrls(css, sheet.href) : css;
}

const blobUrls = new Map(); // The data: URL of each blob in use; null if its bytes could not be had.

/** `unknown` gathers the blobs to ask Python for. */
function blobUrl(url, unknown) {
  if (!blobUrls.has(url)) unknown.add(url);
  return blobUrls.get(url) ?? url;
}

const BLOB_IN_CSS = /(url\(\s*["']?)(blob:[^"')\s#]+)/g;
const withoutBlobs = (css, unknown) => css.replace(BLOB_IN_CSS, (_, start, url) => start + blobUrl(url, unknown));

const rawCss = (css) => css.replace(/<\/(style)/gi, "<\\/$1");
