import type { Terminal } from "@xterm/xterm";

/**
 * Opens a terminal under the page's content security policy, which xterm knows nothing of. Its `documentOverride` option
 * reaches neither its scrollbar nor its rows, so this steps in on the real document.
 */
export function openUnderPolicy(terminal: Terminal, parent: HTMLElement, nonce: string): void {
  // xterm writes 24-bit colours into its spans' style attributes. The policy allows that only through the style object.
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };

  // It makes all of its style elements while it opens, and only those get the nonce.
  const createPlain = document.createElement.bind(document);
  const createElement = (tag: string) => Object.assign(createPlain(tag), tag === "style" ? { nonce } : {});
  Object.assign(document, { createElement });
  try {
    terminal.open(parent);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}
