import type { Terminal } from "@xterm/xterm";

/**
 * Opens a terminal under the page's content security policy, which xterm knows nothing of. It writes its theme into
 * style elements, which need the nonce. It writes 24-bit colours into style attributes, which the policy forbids, though
 * it allows the same through an element's `style` object.
 */
export function openUnderPolicy(terminal: Terminal, parent: HTMLElement, nonce: string): void {
  const createPlain = document.createElement.bind(document);
  function createElement(tag: string): HTMLElement {
    const element = createPlain(tag);
    if (tag === "style") element.nonce = nonce;
    if (tag === "span") element.setAttribute = setAttribute;
    return element;
  }

  terminal.options.documentOverride = new Proxy(document, {
    get(target, name) {
      const value = name === "createElement" ? createElement : Reflect.get(target, name);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
  // The scrollbar's style element comes from the real document, whatever the override is.
  Object.assign(document, { createElement });
  try {
    terminal.open(parent);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}
