"use strict";
// What all figures are made of. Text enters only through textContent, so it is never read as markup.

const FONT = "Helvetica, Arial, sans-serif";
const INK = "#1f2933", MUTED = "#5a6672", RULE = "#c3cad1", GRID = "#e9edf0", SHADE = "#f4f6f8";
// Okabe and Ito's colours, then Paul Tol's: both stay distinct with colour blindness.
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933", "#666666"];
const AXIS = 42, MARGIN = 14; // room under a figure for its axis, and on its right
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = `12px ${FONT}`;

function shape(parent, tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function write(root, text, x, y, anchor = "start", more = {}) {
  shape(root, "text", { x, y, dy: "0.35em", "text-anchor": anchor, ...more }).textContent = text;
}

const stroke = (root, d, colour, width = 1, more = {}) =>
  shape(root, "path", { d, fill: "none", stroke: colour, "stroke-width": width, ...more });
const fill = (root, d, colour, more = {}) => shape(root, "path", { d, fill: colour, ...more });
const at = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const box = (x, y, width, height) => `M${at(x, y)}l${at(width, 0)} ${at(0, height)} ${at(-width, 0)}z`;
// All points of a colour are one path, which stays quick with tens of thousands.
const dots = (root, places, colour, size, more = {}) =>
  stroke(root, places.map(([x, y]) => `M${at(x, y)}h.01`).join(""), colour, size, { "stroke-linecap": "round", ...more });
const rings = (root, places, colour) =>
  stroke(root, places.map(([x, y]) => `M${at(x - 7, y)}a7 7 0 1 0 14 0 7 7 0 1 0-14 0`).join(""), colour, 1.5);

const measure = (text) => ruler.measureText(text).width;
const widest = (texts) => texts.reduce((most, text) => Math.max(most, measure(text)), 0);
const known = (value) => value !== null && value !== undefined;

// Cut in the middle, since names tend to differ at their ends.
function shorten(text, room) {
  const letters = [...text];
  for (let keep = Math.min(letters.length >> 1, 100); measure(text) > room && keep > 0; keep--) {
    text = `${letters.slice(0, keep).join("")}…${letters.slice(-keep).join("")}`;
  }
  return text;
}

function number(value) {
  if (!known(value)) return "no value";
  if (value && Math.abs(value) < 1e-4) return Number(value.toPrecision(4)).toExponential();
  return value.toLocaleString("en", { maximumFractionDigits: 6 }).replace("-", "−");
}

function extent(lists, padding = 0) {
  let low = Infinity, high = -Infinity;
  for (const value of lists.flat().filter(known)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) return [0, 1];
  if (low === high) return [low && low - 1, high + 1];
  return [low - (high - low) * padding, high + (high - low) * padding];
}

function scale([low, high], from, to) {
  const place = (value) => from + ((value - low) / (high - low)) * (to - from);
  return Object.assign(place, { low, high, from, to, invert: (x) => low + ((x - from) / (to - from)) * (high - low) });
}

function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / Math.max(count, 2), least), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step), last = Math.floor(high / step + 1e-9);
  return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)) + 0);
}

// Counts get whole ticks.
const leastStep = (values) => (values.flat().every((value) => !known(value) || Number.isInteger(value)) ? 1 : 0);

function xAxis(root, x, top, bottom, label, values) {
  for (const value of values) {
    stroke(root, `M${x(value)} ${top}V${bottom}`, GRID);
    const half = measure(number(value)) / 2;
    write(root, number(value), Math.min(x(value), x.to + MARGIN - half), bottom + 12, "middle", { fill: MUTED });
  }
  stroke(root, `M${x.from} ${bottom}H${x.to}`, RULE);
  const text = shorten(label, x.to);
  write(root, text, Math.min((x.from + x.to) / 2, x.to + MARGIN - measure(text) / 2), bottom + 31, "middle");
}

function xTicks(x, least) {
  const room = widest(ticks(x.low, x.high, 8).map(number)) + 26;
  return ticks(x.low, x.high, Math.min(10, (x.to - x.from) / room), least);
}

// Returns where the plotting area starts.
function yAxis(root, y, right, label, least, start = 0) {
  const values = ticks(y.low, y.high, (y.from - y.to) / 36, least);
  const left = Math.max(start, widest(values.map(number)) + 30);
  for (const value of values) {
    stroke(root, `M${left} ${y(value)}H${right}`, GRID);
    write(root, number(value), left - 6, y(value), "end", { fill: MUTED });
  }
  write(root, shorten(label, y.from + 30), -(y.from + y.to) / 2, 8, "middle", { transform: "rotate(-90)" });
  return left;
}

// The phenotype's levels keep their colours in every figure, whoever made it.
const LEVELS = JSON.parse(document.body.dataset.levels ?? "[]").slice(0, PALETTE.length);

function colouring(names, given) {
  const colours = new Map(given), unset = names.filter((name) => !colours.has(name));
  if (unset.length && unset.every((name) => LEVELS.includes(name))) return new Map([...LEVELS.map((name, i) => [name, PALETTE[i]]), ...given]);
  const taken = given.map(([, colour]) => colour.toLowerCase());
  const free = taken.length < PALETTE.length ? PALETTE.filter((colour) => !taken.includes(colour)) : PALETTE;
  [...new Set(names)].filter((name) => !colours.has(name)).forEach((name, i) => colours.set(name, free[i % free.length]));
  return colours;
}

// Returns where the figure may start.
function legend(root, names, colours, width, markOf = () => "band") {
  const all = [...new Set(names)].filter(Boolean), most = 2 * PALETTE.length;
  let x = 0, y = 10;
  for (const name of all.length > most ? [...all.slice(0, most), null] : all) {
    const text = shorten(name ?? `and ${all.length - most} more`, width - 20);
    if (x && x + measure(text) + 15 > width) [x, y] = [0, y + 18];
    if (name && markOf(name) === "points") dots(root, [[x + 5, y]], colours.get(name), 9);
    else if (name && markOf(name) === "rings") rings(root, [[x + 4, y]], colours.get(name));
    else if (name) fill(root, markOf(name) === "line" ? box(x, y - 1.5, 12, 3) : box(x, y - 5, 10, 10), colours.get(name));
    write(root, text, x + 15, y);
    x += measure(text) + 31;
  }
  return all.length ? y + 16 : 8;
}

// A line for each label. Too many to name are squeezed, and named on hover.
function lines(root, labels, top, width, pitch) {
  const named = labels.length <= 80;
  const step = named ? Math.max(14, Math.min(pitch, 620 / labels.length)) : 480 / labels.length;
  const left = named ? Math.min(widest(labels), width * 0.42) + 10 : MARGIN;
  const middle = (row) => top + (row + 0.5) * step;
  if (named) labels.forEach((label, row) => write(root, shorten(label, left - 9), left - 8, middle(row), "end"));
  return { left, step, middle, bottom: top + step * labels.length, row: (y) => Math.floor((y - top) / step) };
}

// Gathers outlines by colour, to draw each colour once.
function fillAll(root, pieces) {
  const paths = new Map();
  for (const [colour, d] of pieces) paths.set(colour, (paths.get(colour) ?? "") + d);
  for (const [colour, d] of paths) fill(root, d, colour);
}
