/** Creating elements, formatting numbers and saving files. */

export const getElement = (id) => document.getElementById(id);

/** Create an element. String children become text nodes, so they are never parsed as HTML. Falsy ones are skipped. */
export function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const createButton = (text, onclick, properties = {}) =>
  createElement("button", { type: "button", onclick, ...properties }, text);

export const createNote = (...children) => createElement("p", { className: "secondary" }, ...children);

export const createSection = (title, ...children) =>
  createElement("section", {}, createElement("h4", {}, title), ...children);

export const createSwatch = (colour) => createElement("i", { className: "swatch", style: `background: ${colour}` });

export const joinNodes = (nodes, separator) => nodes.flatMap((node, index) => (index ? [separator, node] : [node]));

export const formatPercent = (fraction, digits = 0) => `${(100 * fraction).toFixed(digits)}%`;

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function saveFile(fileName, blob) {
  createElement("a", { download: fileName, href: URL.createObjectURL(blob) }).click();
}
