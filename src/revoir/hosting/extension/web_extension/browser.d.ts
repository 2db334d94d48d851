// What the extension uses beyond @types/chrome: Firefox's additions, and what its content scripts share.
/// <reference types="chrome" />

interface Uint8Array {
  toBase64(): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}

interface PerformanceResourceTiming {
  readonly contentType?: string;
  readonly deliveryType?: string;
}

interface Element {
  readonly openOrClosedShadowRoot?: ShadowRoot | null;
}

interface StreamFilter {
  onstart: () => void;
  ondata: (event: { data: ArrayBuffer }) => void;
  onstop: () => void;
  onerror: () => void;
  write(data: ArrayBuffer): void;
  close(): void;
  disconnect(): void;
}

declare namespace chrome.webRequest {
  const filterResponseData: (requestId: string) => StreamFilter;
}

declare namespace chrome.runtime {
  const getFrameId: (element: Element) => number;
}

declare namespace chrome.tabs {
  const captureTab: (tabId: number, options: { format: string }) => Promise<string>;
}

/** The calls that record/rendering/page/watch.js answers. */
declare var revoirWorld: Record<string, (...values: any[]) => any>;
declare var revoirAttention: (payload: string) => void;
declare var revoirRendering: (payload: string) => void;
/** Settles once the background has heard all that this document has sent. */
declare var revoirSent: Promise<unknown>;
declare var revoirCalls: Record<string, (...values: any[]) => any>;
