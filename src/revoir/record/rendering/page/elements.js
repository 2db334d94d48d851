// The state of particular elements, written into their attributes.

const DROPPED_ATTRIBUTES = words("nonce integrity autofocus srcdoc ping");
const FIELDS = words("input textarea select");

function keptAttributes(element) {
  const [attributes, namespace] = [new Map(), namespaceOf(element)];
  for (const name of attributeNames(element)) {
    if (DROPPED_ATTRIBUTES.has(name) || /^data-revoir-|[\s"'<>/=\0]/.test(name)) continue;
    if (name.startsWith("on") && (name in HTMLElement.prototype || name in window)) continue;
    const value = attributeInForce(element, namespace, name);
    if (value !== null) attributes.set(name, name === "style" ? styleInForce(element, value) : value);
  }
  if (namespace === SVG && !attributes.has("href") && !attributes.has("xlink:href")) {
    const link = attributesOf(element).getNamedItemNS("http://www.w3.org/1999/xlink", "href");
    if (link) attributes.set("href", link.value); // The HTML parser knows that namespace under one prefix only.
  }
  blankSecretAttributes(nameOf(element), attributes);
  return attributes;
}

function setFlag(attributes, name, isSet) {
  if (isSet) attributes.set(name, "");
  else attributes.delete(name);
}

function describeField(field, attributes) {
  setFlag(attributes, "data-revoir-custom-error", field.validity.customError);
  if (field instanceof HTMLSelectElement) setFlag(attributes, "data-revoir-unselected", field.selectedIndex < 0);
}

function describeInput(input, attributes) {
  describeField(input, attributes);
  if (input.type === "checkbox" || input.type === "radio") setFlag(attributes, "checked", input.checked);
  else if (input.type === "file" || isSecret(input)) attributes.delete("value");
  else if (input.value || attributes.has("value")) attributes.set("value", input.value);
}

const isTextField = (node) =>
  node instanceof HTMLTextAreaElement || (node instanceof HTMLInputElement && !UNTYPED.has(node.type));
const fieldText = (field) => (secretFields.has(field) ? "" : isTextField(field) ? field.value : field.textContent);
const isInEditor = (node) => (isElement(node) ? node : parentOf(node))?.isContentEditable === true;

/** Whether the text in an input, a textarea or an editable element may be something that the user can still delete. */
function holdsDraft(element, attributes) {
  if (isTextField(element)) {
    if (drafts.isSupplied(element, element.value === element.defaultValue) || !element.value) return false;
    return !(element.readOnly || element.disabled) || drafts.wasTypedIn(element);
  }
  const mayBeEditor = attributes.has("contenteditable") || element === document.body;
  return mayBeEditor && isInEditor(element) && !drafts.isSupplied(element, true);
}

function describeOption(option, attributes) {
  const select = option.closest("select");
  setFlag(attributes, "selected", option.selected && !(select && secretFields.has(select)));
}

function describeImage(image, attributes, serialiser) {
  const wasChosen = attributes.delete("srcset") || htmlName(parentOf(image)) === "picture";
  attributes.delete("sizes");
  if (!image.currentSrc) return;
  const isBlob = image.currentSrc.startsWith("blob:");
  if (isBlob) attributes.set("src", blobPicture(image, serialiser) ?? "");
  else if (wasChosen || image.currentSrc !== image.src) attributes.set("src", image.currentSrc);
  // Without its srcset, an image of double density would be drawn twice as large.
  if ((wasChosen || isBlob) && image.naturalWidth) addStyle(attributes, usedSize(image));
  if (image.naturalWidth) attributes.delete("loading");
}

function describeSvgImage(attributes, { unknownBlobs }) {
  for (const name of ["href", "xlink:href"]) {
    if (attributes.get(name)?.startsWith("blob:")) attributes.set(name, blobUrl(attributes.get(name), unknownBlobs));
  }
}

function describeSource(_, attributes) {
  attributes.delete("srcset");
  if (attributes.get("src")?.startsWith("blob:")) attributes.delete("src");
}

let lacksMedia = false; // The source cannot record a video's file, so its first frame is kept too.

function describeMedia(media, attributes, serialiser) {
  const isStream = Boolean(media.srcObject) || media.currentSrc.startsWith("blob:");
  attributes.delete("autoplay");
  if (isStream) attributes.delete("src");
  // Its length tells the viewer which of the recorded streams this was.
  if (isStream && !media.srcObject && media.readyState) attributes.set("data-revoir-fed", String(media.duration));
  // A live stream is somebody's camera or screen, not a part of the page.
  if (!media.videoWidth || media.srcObject) return;
  if (!(isStream || media.currentTime > 0 || (lacksMedia && !media.poster && media.readyState > 1))) return;
  const poster = pictureOf(media, media.videoWidth, media.videoHeight, "image/jpeg");
  if (poster) attributes.set("poster", poster);
  else if (lacksMedia && isVisible(media)) serialiser.screenPoster = { serial: serialOf(media), box: contentBox(media) };
  addStyle(attributes, usedSize(media));
}

const DESCRIBERS = new Map(
  Object.entries({
    input: describeInput,
    select: describeField,
    textarea: describeField,
    option: describeOption,
    img: describeImage,
    source: describeSource,
    video: describeMedia,
    audio: describeMedia,
  }),
);

/** Elements that act rather than show. */
function isInert(element, name) {
  if (name === "meta") return matches(element, "[http-equiv], [charset]");
  if (name === "link") return !element.sheet && !element.relList.contains("icon");
  return /^(script|noscript|template|base|noembed|noframes)$/.test(name);
}

/** An empty element in place of an inert one, since selectors count and name siblings. */
function placeholder(name, parentTag) {
  if (name === "script") return "<script></script>";
  if (TABLE_CHILDREN.has(parentTag) || !/^(link|meta|noscript)$/.test(name)) return "<template></template>";
  return name === "noscript" ? '<noscript style="display:none!important"></noscript>' : `<${name}>`;
}
