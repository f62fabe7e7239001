// Building elements. Strings become text nodes, so users' text is never read as HTML.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const plainText = (text) => element("div", { className: "jd-text" }, text);
export const caption = (text) => element("div", { className: "jd-caption" }, text);
export const labelOf = (question, value) => question?.labels.find((label) => label.value === value);

export function chip(question, value) {
  // An imported score may lie between two points of a scale.
  const label = labelOf(question, value) ?? { style: "", text: value };
  return element("span", { className: "jd-chip", style: label.style, title: label.text }, label.text);
}

export const folded = (title, text) =>
  element("details", { className: "jd-folded" }, element("summary", {}, title), plainText(text));

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
