// The Content Security Policy allows no inline style. Radix and xterm.js need some, and xterm.js takes
// no nonce. These adapters serve only the DOM calls of scripts that already run; markup gains nothing.

/** Gives the page's nonce to each `<style>` that a script creates. */
export function signStyleElements() {
  const nonce = document.querySelector<HTMLMetaElement>("meta[name=csp-nonce]")?.content;
  const create = document.createElement.bind(document);
  document.createElement = (tag: string, options?: ElementCreationOptions) => {
    const element = create(tag, options);
    if (element instanceof HTMLStyleElement) element.nonce = nonce;
    return element;
  };
}

/** xterm.js sets 24-bit colours as a `style` attribute, which is refused. The style object is allowed. */
export function allowSpanColours() {
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}
