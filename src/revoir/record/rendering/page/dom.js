// Reading the DOM safely. The files of this folder share one function scope, in the order that world.py gives.
// They run in an isolated world and only ever read the page.

const HTML = "http://www.w3.org/1999/xhtml";
const SVG = "http://www.w3.org/2000/svg";
const MATHML = "http://www.w3.org/1998/Math/MathML";

// A form's controls shadow its properties (<input name="firstChild">), so go through the prototypes.
const getter = (type, name) => Function.call.bind(Object.getOwnPropertyDescriptor(type.prototype, name).get);
const method = (type, name) => Function.call.bind(type.prototype[name]);
const typeOf = getter(Node, "nodeType");
const parentOf = getter(Node, "parentNode");
const firstChildOf = getter(Node, "firstChild");
const nextOf = getter(Node, "nextSibling");
const isConnected = getter(Node, "isConnected");
const nameOf = getter(Element, "localName");
const namespaceOf = getter(Element, "namespaceURI");
const openRootOf = getter(Element, "shadowRoot");
const scrollLeftOf = getter(Element, "scrollLeft");
const scrollTopOf = getter(Element, "scrollTop");
const attributesOf = getter(Element, "attributes");
const attributeNames = method(Element, "getAttributeNames");
const attribute = method(Element, "getAttribute");
const matches = method(Element, "matches");
const rectangleOf = method(Element, "getBoundingClientRect");
const isVisible = method(Element, "checkVisibility");
// Firefox has no typed styles, and gives the sizes in use where Chromium keeps percentages.
const computedValues = Element.prototype.computedStyleMap
  ? method(Element, "computedStyleMap")
  : (element, style = getComputedStyle(element)) => ({ get: (name) => style.getPropertyValue(name) || undefined });

const words = (text) => new Set(text.trim().split(/\s+/));
const isElement = (node) => typeOf(node) === Node.ELEMENT_NODE;
const isText = (node) => typeOf(node) === Node.TEXT_NODE || typeOf(node) === Node.CDATA_SECTION_NODE;
const htmlName = (node) => (isElement(node) && namespaceOf(node) === HTML ? nameOf(node) : "");

// Elements whose text is not prose on the screen.
const UNSHOWN = words("script style noscript template textarea title iframe noembed noframes");

const closedRoots = new WeakMap(); // By host. Only the DevTools protocol or an extension can find these.
const shadowRootOf = (element) => openRootOf(element) ?? closedRoots.get(element);

function childrenOf(node) {
  const children = [];
  for (let child = firstChildOf(node); child; child = nextOf(child)) children.push(child);
  return children;
}

const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };
const escapeText = (text) => text.replace(/[&<>\r]/g, (found) => ESCAPES[found]);
const escapeValue = (text) => text.replace(/[&<>"\r]/g, (found) => ESCAPES[found]);

function attributesHtml(attributes) {
  let html = "";
  for (const [name, value] of attributes) html += ` ${name}="${escapeValue(value)}"`;
  return html;
}

function addStyle(attributes, declarations) {
  const own = attributes.get("style");
  attributes.set("style", own ? `${own};${declarations}` : declarations);
}

/** Where an element's content is in the viewport: left, top, width, height. */
function contentBox(element) {
  const box = rectangleOf(element);
  const style = getComputedStyle(element);
  const [left, top, right, bottom] = ["Left", "Top", "Right", "Bottom"].map(
    (side) => (parseFloat(style[`border${side}Width`]) || 0) + (parseFloat(style[`padding${side}`]) || 0),
  );
  const [width, height] = [box.width - left - right, box.height - top - bottom];
  return [box.left + left, box.top + top, Math.max(0, width), Math.max(0, height)];
}

const serials = new WeakMap();
let lastSerial = 0;

/** A number that names an element for as long as it lives. */
function serialOf(element) {
  if (!serials.has(element)) serials.set(element, ++lastSerial);
  return serials.get(element);
}

const frameElements = new Map(); // By serial, for Python to ask which frame each holds.

function noteFrame(element) {
  frameElements.set(serialOf(element), element);
  return serialOf(element);
}

function forgetRemovedFrames() {
  for (const [serial, element] of frameElements) if (!isConnected(element)) frameElements.delete(serial);
}
