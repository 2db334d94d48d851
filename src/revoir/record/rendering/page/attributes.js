// Attributes whose text, read by the HTML parser, would mean something else than it does in the page.

/* global SVG, words, computedValues, withLonghands */
/* exported attributeInForce, styleInForce */

const XLINK = "http://www.w3.org/1999/xlink";
/** @type {(element: Element, namespace: string | null, name: string) => string | null} */
const attributeIn = (element, namespace, name) => Element.prototype.getAttributeNS.call(element, namespace, name);
// The parser gives these the capitals or the namespace without which they do nothing in SVG.
const MENDED_BY_PARSER = words(`viewbox preserveaspectratio gradientunits gradienttransform patternunits
  patterntransform clippathunits maskunits markerwidth markerheight refx refy stddeviation pathlength textlength
  startoffset xlink:href xml:space`);
// A style's text has six digits, which is too few for the far end of a long list.
const ROUNDED = /\de\+\d+px/;

/**
 * Its value; null if it has no effect that markup could keep.
 * @param {Element} element
 * @param {string} namespace That of the element.
 * @param {string} name
 * @returns {string | null}
 */
function attributeInForce(element, namespace, name) {
  const value = attributeIn(element, null, name);
  if (value !== null) return (namespace === SVG ? MENDED_BY_PARSER.has(name) : /[A-Z]/.test(name)) ? null : value;
  if (name.includes(":")) return Element.prototype.getAttribute.call(element, name);
  return name === "href" && namespace === SVG ? attributeIn(element, XLINK, name) : null;
}

/** @param {CSSStyleValue | undefined} value */
function exactText(value) {
  if (value instanceof CSSUnitValue) return value.unit === "px" ? `${value.value}px` : "";
  try {
    return value instanceof CSSTransformValue ? `${value.toMatrix()}` : "";
  } catch {
    return ""; // It has relative lengths.
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} text That of its style attribute.
 */
function styleInForce(element, text) {
  const { style } = element;
  if (!(style instanceof CSSStyleDeclaration)) return text; // A form's control has taken the name.
  if (!style.length) return ""; // The page's policy may have blocked it.
  if (ROUNDED.test(text) && element.attributeStyleMap) {
    for (const name of style) {
      const exact = ROUNDED.test(style.getPropertyValue(name)) && exactText(element.attributeStyleMap.get(name));
      if (exact) text += `;${name}:${exact}${style.getPropertyPriority(name) && "!important"}`;
    }
  }
  return withLonghands(text, (name) => computedValues(element).get(name));
}
