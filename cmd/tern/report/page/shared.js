// The JSON that page.c embeds, and what all parts of the page draw it with. Names come from the traced
// program, so they only ever reach the page as text. Times are nanoseconds.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const INK = "#1c2430", FAINT = "#566173", RULE = "#e3e7ee";
const KINDS = [
  {name: "collective", color: [213, 94, 0], has: (site) => site.collective},
  {name: "send", color: [0, 114, 178], has: (site) => /send/i.test(site.name)},
  {name: "receive", color: [0, 158, 115], has: (site) => /recv|probe/i.test(site.name)},
  {name: "wait or test", color: [230, 159, 0], has: (site) => /^MPI_(Wait|Test)/.test(site.name)},
  {
    name: "one-sided",
    color: [204, 121, 167],
    has: (site) => /^MPI_(Win_|R?(put|get)$|Fetch|Compare)|accumulate/i.test(site.name)
  },
  {name: "file", color: [86, 180, 233], has: (site) => site.name.startsWith("MPI_File")},
  {name: "other", color: [140, 149, 163], has: () => true},
];
const PROTOCOL_COLORS = ["", "#0072b2", "#d55e00", "#e69f00", "#cc79a7", "#009e73"];
const siteColors = data.sites.map((site) => KINDS.find((kind) => kind.has(site)).color);

// Words and numbers

const digits = (value) => String(Number(value.toPrecision(value < 1000 ? 3 : 4)));
const count = (value) => value.toLocaleString("en");
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const siteName = (index) => `${data.sites[index].name} at ${data.sites[index].place}`;

function unitFor(value, base, names) {
  const power = clamp(Math.floor(Math.log(Math.max(value, 1)) / Math.log(base) + 1e-9), 0, names.length - 1);
  return [base ** power, names[power]];
}

const timeUnit = (value) => unitFor(value, 1000, ["ns", "µs", "ms", "s"]);
const inUnit = (value, [size, name]) => `${digits(value / size)} ${name}`;
const time = (value) => inUnit(value, timeUnit(value));
const bytes = (value) => inUnit(value, unitFor(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]));

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

function* tuples(flat, length) {
  for (let i = 0; i < flat.length; i += length) yield flat.slice(i, i + length);
}

// Elements and canvases

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function addSwatch(parent, color, name) {
  const key = add(parent, "span", "", "key");
  add(key, "span", "", "swatch").style.background = color;
  key.append(name);
}

function prepare(canvas, height) {
  const width = canvas.clientWidth;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

function label(pen, text, x, y, align, color = FAINT) {
  pen.textAlign = align;
  pen.fillStyle = color;
  pen.fillText(text, x, y);
}

function box(pen, color, x, y, width, height) {
  pen.fillStyle = color;
  pen.fillRect(x, y, width, height);
}

function pointIn(canvas, event) {
  const bounds = canvas.getBoundingClientRect();
  return [event.clientX - bounds.left, event.clientY - bounds.top];
}

// `describe(x, y)` gives the text for a point, or nothing.
function explain(canvas, describe) {
  const tip = byId("tip");
  canvas.onmouseleave = () => (tip.hidden = true);
  canvas.onmousemove = (event) => {
    tip.textContent = describe(...pointIn(canvas, event)) || "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
  };
}

// Bars are stacks of [value, color]. Returns a function from x to the bar there.
function drawBars(canvas, height, bars, format, step = roundStep) {
  const [pen, width] = prepare(canvas, height);
  const left = 68, bottom = height - 20, slot = Math.min((width - left - 16) / bars.length, 72);
  const tallest = Math.max(1, ...bars.map((bar) => bar.stack.reduce((sum, [value]) => sum + value, 0)));
  const rise = step(tallest / 4), top = Math.ceil(tallest / rise) * rise, scale = (bottom - 10) / top;
  for (let value = 0; value <= top; value += rise) {
    box(pen, RULE, left, bottom - value * scale, width - left, 1);
    label(pen, format(value), left - 6, bottom - value * scale, "right");
  }
  bars.forEach((bar, i) => {
    let y = bottom;
    for (const [value, color] of bar.stack) {
      const tall = value > 0 ? Math.max(value * scale, 1) : 0;
      box(pen, color, left + i * slot, (y -= tall), slot > 3 ? slot * 0.85 : Math.max(slot, 1), tall);
    }
    if (i % Math.ceil(56 / slot) === 0) label(pen, bar.name, left + (i + 0.42) * slot, height - 8, "center");
  });
  return (x) => bars[Math.floor((x - left) / slot)];
}
