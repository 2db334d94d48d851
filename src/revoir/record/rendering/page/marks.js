// State that markup does not hold. It is written as data-revoir-* attributes, which the viewer acts on.

/* global cache, matches, parentOf, childrenOf, isElement, isText, shadowRootOf, frozenStyle, addStyle,
   allRules, sheetsOf, topLayerRanks */
/* exported Marks */

const FIELD_STATES = ["indeterminate", "user-invalid", "user-valid"];
const FOCUS_STATES = ["focus", "focus-within", "focus-visible"];
const TOP_LAYER_STATES = ["modal", "popover-open"];
const CUSTOM_STATE = /:state\(([-\w]+)\)/g;
const KEYFRAME_OPTIONS = /^(offset|computedOffset|easing|composite)$/;

/** @type {WeakMap<CSSStyleSheet, string[]>} */
const customStatesBySheet = new WeakMap();

/**
 * Only its own script can list an element's custom states, so those that a sheet names are tried.
 * @param {CSSStyleSheet} sheet
 */
function customStatesOf(sheet) {
  let names = customStatesBySheet.get(sheet);
  if (!names) {
    const selectors = () => [...allRules([sheet])].map((rule) => Reflect.get(rule, "selectorText")).join();
    names = [...(sheet.ownerNode?.textContent || selectors()).matchAll(CUSTOM_STATE)].map((found) => found[1]);
    customStatesBySheet.set(sheet, names);
  }
  return names;
}

/** @param {KeyframeEffect} effect */
function animatedProperties(effect) {
  const keys = new Set(effect.getKeyframes().flatMap(Object.keys));
  const names = [...keys].filter((key) => !KEYFRAME_OPTIONS.test(key));
  /** @param {string} name */
  const hyphenated = (name) => name.replace(/[A-Z]/g, "-$&").toLowerCase().replace(/^css-/, "");
  return names.map((name) => (name.startsWith("--") ? name : hyphenated(name)));
}

/**
 * The point before each child and after the last, in terms that outlast the joining of text nodes: how many child
 * elements come before it, and how much text since the last of them. Each is found by its offset, or by the child.
 * @param {Element} parent
 */
function pointsIn(parent) {
  /** @type {Map<Node | number, [number, number]>} */
  const points = new Map([[0, [0, 0]]]);
  let [elements, characters] = [0, 0];
  childrenOf(parent).forEach((node, at) => {
    points.set(node, [elements, characters]);
    if (isElement(node)) [elements, characters] = [elements + 1, 0];
    else if (isText(node)) characters += node.length;
    points.set(at + 1, [elements, characters]);
  });
  return points;
}

/** Those of one snapshot. */
class Marks {
  /** @type {Set<string>} The kinds of thing that the page shows and the rendering cannot. */
  lacks = new Set();
  /** @type {Map<Element, Attributes>} */
  #attributes = new Map();
  /** @type {Map<Element, string[]>} */
  #animated = new Map();
  /** @type {Map<Element, Record<string, unknown[]>>} Attributes that hold a list in JSON. */
  #lists = new Map();
  /** @type {Map<Element, ReturnType<typeof pointsIn>>} */
  #points = new Map();
  /** @type {Map<Node, string[]>} */
  #customStates = new Map();

  /** @param {Root} root */
  find(root) {
    this.#findStates(root);
    this.#findAnimations(root);
    if (!(root instanceof ShadowRoot)) this.#findHighlights();
    else if (root.slotAssignment === "manual") this.#nameSlots(root);
    cache.refresh();
  }

  /**
   * Returns whether the element has any, in which case it may change with no mutation.
   * @param {Element} element
   * @param {Attributes} attributes
   */
  apply(element, attributes) {
    const own = this.#attributes.get(element);
    if (!own) return false;
    const animated = this.#animated.get(element);
    if (animated) addStyle(attributes, frozenStyle(element, [...new Set(animated)]));
    for (const [name, value] of own) attributes.set(name, value);
    for (const [name, items] of Object.entries(this.#lists.get(element) ?? {})) {
      attributes.set(name, JSON.stringify(items));
    }
    return true;
  }

  /**
   * Returns whether it may change with no mutation.
   * @param {Element} element
   * @param {Attributes} attributes
   * @param {Root} root The tree that it is in.
   */
  describeCustomElement(element, attributes, root) {
    if (!matches(element, ":defined")) return Boolean(attributes.set("data-revoir-undefined", ""));
    const names = [root, shadowRootOf(element)].flatMap((tree) => (tree ? this.#customStatesIn(tree) : []));
    const states = [...new Set(names)].filter((name) => matches(element, `:state(${CSS.escape(name)})`));
    if (states.length) attributes.set("data-revoir-states", states.join(" "));
    return names.length > 0;
  }

  /**
   * @param {Element} element
   * @param {string} name
   * @param {string} value
   */
  set(element, name, value) {
    this.#of(element).set(name, value);
  }

  /** @param {Root} root */
  #customStatesIn(root) {
    const names = this.#customStates.get(root) ?? [...new Set(sheetsOf(root).flatMap(customStatesOf))];
    this.#customStates.set(root, names);
    return names;
  }

  /** @param {Element} element */
  #of(element) {
    const attributes = this.#attributes.get(element) ?? new Map();
    this.#attributes.set(element, attributes);
    cache.touch(element);
    return attributes;
  }

  /**
   * @param {Element} element
   * @param {string} name
   * @param {unknown} item
   */
  #add(element, name, item) {
    const lists = this.#lists.get(element) ?? {};
    this.#lists.set(element, lists);
    this.#of(element);
    (lists[name] ??= []).push(item);
  }

  /** @param {Root} root */
  #findStates(root) {
    const top = root instanceof ShadowRoot ? root.host : root.documentElement;
    // Each selector is tried on every element, so those that cannot match are left out.
    const states = [
      ...FIELD_STATES,
      ...TOP_LAYER_STATES,
      ...(root === document ? ["target"] : []),
      ...(matches(top, ":focus-within") ? FOCUS_STATES : []),
      ...(matches(top, ":hover") ? ["hover"] : []),
      ...(document.fullscreenElement ? ["fullscreen"] : []),
    ];
    const selectors = states.filter((state) => !/^focus(-visible)?$/.test(state)).map((state) => `:${state}`);
    /** @type {Element[]} */
    const opened = [];
    for (const element of root.querySelectorAll(selectors.join())) {
      const own = states.filter((state) => matches(element, `:${state}`));
      for (const state of own) this.set(element, `data-revoir-${state}`, "");
      if (own.some((state) => TOP_LAYER_STATES.includes(state))) opened.push(element);
    }
    if (!opened.length) return;
    topLayerRanks(root, opened).forEach((rank, at) => rank && this.set(opened[at], "data-revoir-layer", `${rank}`));
  }

  /**
   * What a script holds in a state. The viewer runs a style sheet's animation to its end, unless it was paused.
   * @param {Root} root
   */
  #findAnimations(root) {
    for (const animation of root.getAnimations()) {
      const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
      const isDeclared = animation instanceof CSSAnimation || animation instanceof CSSTransition;
      if (!effect?.target || (isDeclared && animation.playState !== "paused")) continue;
      const { target, pseudoElement } = effect;
      const names = animatedProperties(effect).filter((name) => CSS.supports(name, "unset"));
      if (pseudoElement) {
        const style = getComputedStyle(target, pseudoElement);
        const values = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]));
        this.#add(target, "data-revoir-animated", [pseudoElement, values]);
      } else if (names.length) {
        this.#of(target);
        this.#animated.set(target, [...(this.#animated.get(target) ?? []), ...names]);
      }
    }
  }

  #findHighlights() {
    if (!CSS.highlights?.size) return;
    try {
      this.#markHighlights();
    } catch {
      this.lacks.add("highlight"); // Firefox does not let a content script read them.
    }
  }

  /**
   * @param {Node} container
   * @param {number} offset
   */
  #boundary(container, offset) {
    const parent = isText(container) ? parentOf(container) : container;
    if (!parent || !isElement(parent)) return null;
    const points = this.#points.get(parent) ?? pointsIn(parent);
    this.#points.set(parent, points);
    const [elements, characters] = points.get(isText(container) ? container : offset) ?? [0, 0];
    return { parent, place: [elements, characters + (isText(container) ? offset : 0)] };
  }

  #markHighlights() {
    let count = 0;
    CSS.highlights.forEach((highlight, name) => {
      highlight.forEach(({ startContainer, startOffset, endContainer, endOffset }) => {
        const ends = [this.#boundary(startContainer, startOffset), this.#boundary(endContainer, endOffset)];
        if (ends.includes(null)) this.lacks.add("highlight");
        for (const [at, end] of ends.includes(null) ? [] : ends.entries()) {
          if (end) this.#add(end.parent, "data-revoir-highlights", [name, count, at, ...end.place]);
        }
        count++;
      });
    });
  }

  /**
   * Markup can assign to slots by name only, in the order of the children, and all their text to the same one.
   * @param {ShadowRoot} root
   */
  #nameSlots(root) {
    /** @param {Node} node */
    const shows = (node) => isElement(node) || (isText(node) && node.data.trim());
    const children = childrenOf(root.host).filter(shows);
    const places = new Map(children.map((node, at) => [node, at]));
    for (const element of children.filter(isElement)) this.set(element, "slot", "revoir-none");
    root.querySelectorAll("slot").forEach((slot, at) => {
      const assigned = slot.assignedNodes().filter(shows);
      const name = assigned.some(isText) ? "" : `revoir-${at}`;
      this.set(slot, "name", name);
      for (const element of assigned.filter(isElement)) this.set(element, "slot", name);
      const order = assigned.map((node) => places.get(node) ?? 0);
      const isShuffled = order.some((place, at) => place < order[at - 1]);
      const hasOtherText = !name && assigned.filter(isText).length < children.filter(isText).length;
      if (isShuffled || hasOtherText) this.lacks.add("slots");
    });
  }
}
