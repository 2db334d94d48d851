// What the typed files of this folder use from the others, with which they share one scope.

type Attributes = Map<string, string>;
type Root = Document | ShadowRoot;

declare const cache: { touch(node: Node): void; refresh(): void };
declare const SVG: string;
declare function childrenOf(node: Node): Node[];
declare function computedValues(element: Element): { get(name: string): unknown };
declare function frozenStyle(element: Element, properties?: string[]): string;
declare function addStyle(attributes: Attributes, declarations: string): void;
declare function isConnected(node: Node): boolean;
declare function isElement(node: Node): node is Element;
declare function isText(node: Node): node is Text;
declare function matches(element: Element, selector: string): boolean;
declare function parentOf(node: Node): Node | null;
declare function rectangleOf(element: Element): DOMRect;
declare function rulesOf(sheet: CSSStyleSheet | CSSGroupingRule): CSSRule[] | null;
declare function shadowRootOf(element: Element): ShadowRoot | undefined;
declare function words(text: string): Set<string>;
declare function allRules(sheets: Iterable<CSSStyleSheet>): Iterable<CSSRule>;
declare function sheetsOf(root: Root): CSSStyleSheet[];
declare function withLonghands(css: string, valueOf: (name: string) => unknown): string;
declare function topLayerRanks(root: Root, opened: Element[]): number[];
