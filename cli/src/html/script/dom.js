// Building elements, the tooltip and the theme. Strings only ever become text nodes.

const $ = (selector) => document.querySelector(selector);

/** `on…` properties are listeners. Styles are set one by one, so a value cannot add another. */
function fill(node, { style = {}, ...properties }, children) {
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const el = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);

const shape = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

/**
 * @param {string} sentence
 * @returns {(string | HTMLElement)[]} Its parts, with those between backticks as code.
 */
function withCode(sentence) {
  return sentence.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? el("code", {}, piece) : piece));
}

/** Spreading a long list into `replaceChildren` would overflow the stack. */
function setChildren(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

function setTerms(list, pairs) {
  setChildren(list, pairs.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value))));
}

const tooltip = {
  node: $("#tooltip"),
  show(lines, x, y) {
    setChildren(this.node, lines.filter(Boolean).map((line) => el("div", {}, line)));
    this.node.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.node;
    this.node.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - width - 20))}px`;
    this.node.style.top = `${y + height + 20 > innerHeight ? y - height - 12 : y + 16}px`;
  },
  hide() {
    this.node.hidden = true;
  },
  /** The listeners that give an element a tooltip, for the pointer and the keyboard. */
  of(lines) {
    return {
      onpointermove: (event) => this.show(lines(), event.clientX, event.clientY),
      onfocus: ({ target }) => {
        const box = target.getBoundingClientRect();
        if (target.matches(":focus-visible")) this.show(lines(), box.left, box.bottom - 10);
      },
      onpointerleave: () => this.hide(),
      onblur: () => this.hide(),
    };
  },
};
addEventListener("keydown", ({ key }) => key === "Escape" && tooltip.hide());

const isDark = () => document.documentElement.classList.contains("dark");

{
  const setDark = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    dispatchEvent(new Event("theme"));
  };
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setDark(system.matches));
  $("#theme").addEventListener("click", () => setDark(!isDark()));
  setDark(system.matches);
}
