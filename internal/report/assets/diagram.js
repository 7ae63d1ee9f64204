"use strict";

// Input reaches the page only as text nodes and attribute values, never as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const CANVAS = 900, BOX_WIDTH = 170, BOX_HEIGHT = 42, ROW = 56, BEND = 56, CHARACTER = 7.3;

// Shortens text to a width. Whatever is shortened is whole in a tooltip.
function fit(text, width) {
  const characters = [...text], room = Math.floor(width / CHARACTER);
  return characters.length > room ? characters.slice(0, room - 1).join("") + "…" : text;
}

function box({ name, note, tone, href }, x, y, width = BOX_WIDTH) {
  return svg(href ? "a" : "g", { class: `node ${tone}`, href },
    svg("title", {}, `${name}: ${note}`),
    svg("rect", { x, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: tone === "exchange" ? 16 : 4 }),
    svg("text", { x: x + 12, y: y - 3 }, fit(name, width - 20)),
    svg("text", { x: x + 12, y: y + 13, class: "note" }, fit(note, width - 20)));
}

// An edge bends beside the hub, and carries its label on the level stretch.
function edge({ labels, tone, kind }, hub, end) {
  const side = Math.sign(end.x - hub.x), knee = hub.x + side * BEND, middle = (hub.x + knee) / 2;
  const tip = side > 0 ? end : hub;
  const more = labels.length > 1 ? ` +${labels.length - 1}` : "";
  const room = Math.abs(end.x - knee) - 16, all = labels.join("  ");
  const label = fit(all, room) === all ? all : fit(labels[0], room - more.length * CHARACTER) + more;
  return svg("g", { class: `edge ${tone}${kind === "alternate" ? " alternate" : ""}` },
    svg("title", {}, labels.join("\n")),
    svg("path", { d: `M${hub.x} ${hub.y}C${middle} ${hub.y} ${middle} ${end.y} ${knee} ${end.y}H${end.x}` }),
    svg("path", { class: "head", d: `M${tip.x} ${tip.y}l-8 -4v8z` }),
    svg("text", { x: Math.min(knee, end.x) + 6, y: end.y - 6, class: "note" }, label));
}

// Draws an exchange between what feeds it and what it feeds.
function diagram(hub, inlets, outlets) {
  const height = Math.max(inlets.length, outlets.length, 1) * ROW;
  const x = inlets.length ? (CANVAS - BOX_WIDTH) / 2 : 2, y = Math.min(height / 2, 3.5 * ROW);
  const column = (ends, boxX, width, hubX, endX) => ends.map((end, i) => {
    const endY = Math.max(0, y - ends.length * ROW / 2) + (i + 0.5) * ROW;
    return [edge(end, { x: hubX, y }, { x: endX, y: endY }), box(end, boxX, endY, width)];
  });
  // Long names get what room the labels can spare.
  const longest = Math.max(...outlets.map((end) => end.name.length)) * CHARACTER + 24;
  const width = Math.max(BOX_WIDTH, Math.min(longest, inlets.length ? 0 : 2 * BOX_WIDTH)), right = CANVAS - width - 2;
  return svg("svg", { viewBox: `0 0 ${CANVAS} ${height}`, role: "group", "aria-label": `Routing of exchange ${hub.name}` },
    column(inlets, 2, BOX_WIDTH, x, BOX_WIDTH + 2), box(hub, x, y), column(outlets, right, width, x + BOX_WIDTH, right));
}
