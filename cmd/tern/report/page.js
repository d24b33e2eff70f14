// Draws the report from the JSON that page.c embeds. Names come from the traced program, so they only ever
// reach the page as text. Times are nanoseconds.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const INK = "#1c2430", FAINT = "#566173", RULE = "#e3e7ee";
const KINDS = [
  { name: "collective", color: [213, 94, 0], has: (site) => site.collective },
  { name: "send", color: [0, 114, 178], has: (site) => /send/i.test(site.name) },
  { name: "receive", color: [0, 158, 115], has: (site) => /recv|probe/i.test(site.name) },
  { name: "wait or test", color: [230, 159, 0], has: (site) => /^MPI_(Wait|Test)/.test(site.name) },
  { name: "one-sided", color: [204, 121, 167], has: (site) => /^MPI_(Win_|R?(put|get)$|Fetch|Compare)|accumulate/i.test(site.name) },
  { name: "file", color: [86, 180, 233], has: (site) => site.name.startsWith("MPI_File") },
  { name: "other", color: [140, 149, 163], has: () => true },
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
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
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

// The timeline

const LEFT = 76, AXIS = 22, ARROW_LIMIT = 1500;
const arrows = [...tuples(data.timeline.arrows, 7)];
const rows = data.timeline.rows.map((row) => {
  let end = 0;
  const blocks = Array.from(tuples(row.blocks, 5), ([gap, length, site, calls, inside]) => {
    const start = end + gap;
    end = start + length;
    return { start, end, site, calls, inside };
  });
  return { ...row, blocks };
});
const view = { from: 0, to: 1, firstRow: 0, rows, rowHeight: 0, width: 1, arrows: [], pending: false };
const xOf = (moment) => LEFT + ((moment - view.from) / (view.to - view.from)) * view.width;
const timeAt = (x) => view.from + ((x - LEFT) / view.width) * (view.to - view.from);
const yOf = (row) => AXIS + (row - view.firstRow + 0.5) * view.rowHeight;

function firstBlockEndingAfter(blocks, moment) {
  let low = 0;
  for (let high = blocks.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (blocks[middle].end < moment) low = middle + 1;
    else high = middle;
  }
  return low;
}

// One line of pixels, each as strong as the share of its time that was spent in MPI, in the color of its
// longest call. This takes the same time whether calls are wide or a thousand share a pixel.
function shadeRow(row, pixels, offset, wide) {
  const share = new Float32Array(view.width), best = new Float32Array(view.width);
  for (let i = firstBlockEndingAfter(row.blocks, view.from); i < row.blocks.length; i++) {
    const block = row.blocks[i];
    if (block.start > view.to) break;
    const left = Math.max(xOf(block.start) - LEFT, 0), right = Math.min(xOf(block.end) - LEFT, view.width);
    const density = block.inside / Math.max(block.end - block.start, 1);
    if (right - left > 6) wide.push([block, left + LEFT, right - left]);
    for (let x = Math.floor(left); x < right; x++) {
      const part = (Math.min(right, x + 1) - Math.max(left, x)) * density;
      share[x] += part;
      if (part < best[x]) continue;
      best[x] = part;
      const at = offset + 4 * x;
      [pixels[at], pixels[at + 1], pixels[at + 2]] = siteColors[block.site];
    }
  }
  for (let x = 0; x < view.width; x++) if (share[x] > 0) pixels[offset + 4 * x + 3] = 60 + 195 * share[x];
}

function drawRows(pen) {
  const image = new ImageData(view.width, view.rows.length), height = view.rowHeight;
  const wide = view.rows.map(() => []);
  view.rows.forEach((row, i) => shadeRow(row, image.data, 4 * view.width * i, wide[i]));
  const strip = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  strip.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(strip, LEFT, AXIS, view.width, view.rows.length * height);
  view.rows.forEach((row, i) => {
    const y = yOf(view.firstRow + i), name = `rank ${row.rank}${row.thread ? `.${row.thread}` : ""}`;
    if (i % Math.ceil(16 / height) === 0) label(pen, name, LEFT - 6, y, "right");
    if (height < 8) return;
    box(pen, "#fff", LEFT, y + height / 2 - height / 6, view.width, height / 6);
    for (const [block, x, width] of wide[i]) {
      if (block.calls > 1) continue;
      box(pen, "#fff8", x, y - height / 2, 1, height);
      const text = data.sites[block.site].name;
      if (height >= 16 && width > 7.5 * text.length + 8) label(pen, text, x + 5, y - height / 12, "left", "#fff");
    }
  });
}

function drawAxis(pen, height) {
  const step = roundStep(((view.to - view.from) * 130) / view.width), [size, unit] = timeUnit(view.to);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  for (let moment = Math.ceil(view.from / step) * step; moment <= view.to; moment += step) {
    const text = `${(moment / size).toFixed(decimals)} ${unit}`, x = xOf(moment);
    box(pen, RULE, x, 4, 1, height);
    if (x + pen.measureText(text).width + 4 < LEFT + view.width) label(pen, text, x + 4, 10, "left");
  }
}

function drawArrows(pen) {
  const isShown = (row) => row >= view.firstRow && row < view.firstRow + view.rows.length;
  const inView = arrows.filter(([from, sent, to, received]) =>
    received >= view.from && sent <= view.to && isShown(from) && isShown(to));
  view.arrows = byId("show-arrows").checked && inView.length <= ARROW_LIMIT ? inView : [];
  pen.save();
  pen.beginPath();
  pen.rect(LEFT, AXIS, view.width, view.rows.length * view.rowHeight);
  pen.clip();
  pen.strokeStyle = INK;
  pen.globalAlpha = view.arrows.length > 200 ? 0.35 : 0.8;
  for (const [from, sent, to, received] of view.arrows) {
    const x = xOf(received), y = yOf(to), angle = Math.atan2(y - yOf(from), x - xOf(sent));
    pen.beginPath();
    pen.moveTo(xOf(sent), yOf(from));
    pen.lineTo(x, y);
    for (const turn of view.rowHeight < 8 ? [] : [-0.4, 0.4]) {
      pen.moveTo(x, y);
      pen.lineTo(x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn));
    }
    pen.stroke();
  }
  pen.restore();
  return inView.length;
}

function drawTimeline() {
  view.pending = false;
  const first = Number(byId("first-rank").value), last = Number(byId("last-rank").value);
  view.rows = rows.filter((row) => row.rank >= first && row.rank <= last);
  view.firstRow = rows.indexOf(view.rows[0]);
  view.rowHeight = view.rows.length > 8000 ? 8000 / view.rows.length : clamp(Math.floor(540 / view.rows.length), 1, 30);
  const height = AXIS + view.rows.length * view.rowHeight;
  const [pen, width] = prepare(byId("timeline"), height);
  view.width = Math.max(width - LEFT, 1);
  drawAxis(pen, height);
  if (view.rows.length) drawRows(pen);
  const sampled = arrows.length < data.timeline.messages;
  byId("timeline-note").textContent = [
    "White is time outside MPI. Drag to pan; Ctrl and the wheel, a double click, or + and − to zoom.",
    drawArrows(pen) > ARROW_LIMIT && "Zoom in to see messages.",
    data.timeline.merged && "Short calls are merged into blocks.",
    sampled && `Arrows are a sample of ${plural(data.timeline.messages, "message")}.`,
    (sampled || data.timeline.merged) &&
      `For more detail of this view: tern report --from ${Math.floor(view.from)}ns --to ${Math.ceil(view.to)}ns`,
  ].filter(Boolean).join(" ");
}

function show(from, to) {
  const whole = Math.max(data.timeline.to - data.timeline.from, 1), length = clamp(to - from, Math.min(100, whole), whole);
  view.from = clamp(from, data.timeline.from, data.timeline.from + whole - length);
  view.to = view.from + length;
  if (!view.pending) requestAnimationFrame(drawTimeline);
  view.pending = true;
}

function zoom(factor, around = (view.from + view.to) / 2) {
  show(around - (around - view.from) * factor, around + (view.to - around) * factor);
}

function pan(pixels) {
  const shift = timeAt(LEFT + pixels) - view.from;
  show(view.from + shift, view.to + shift);
}

function reveal(from, to) {
  show(from - (to - from) / 2, to + (to - from) / 2);
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function isNearArrow(x, y, [from, sent, to, received]) {
  const dx = xOf(received) - xOf(sent), dy = yOf(to) - yOf(from), ox = x - xOf(sent), oy = y - yOf(from);
  const along = clamp((ox * dx + oy * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(ox - along * dx, oy - along * dy) < 3;
}

function describeTimeline(x, y) {
  const arrow = view.arrows.find((each) => isNearArrow(x, y, each));
  if (arrow) {
    const [from, sent, to, received, size, tag, comm] = arrow;
    return `${bytes(size)} from rank ${rows[from].rank} to rank ${rows[to].rank}\n` +
      `tag ${tag} on ${data.comms[comm]}\nreceived after ${time(Math.max(received - sent, 0))}`;
  }
  const row = view.rows[Math.floor((y - AXIS) / view.rowHeight)];
  if (!row || x < LEFT) return "";
  const block = row.blocks[firstBlockEndingAfter(row.blocks, timeAt(x - 1))], where = `rank ${row.rank} on ${row.host}`;
  if (!block || block.start > timeAt(x + 1)) return `outside MPI\n${where}`;
  const what = block.calls > 1 ? `${count(block.calls)} calls, the longest ` : "";
  return `${what}${siteName(block.site)}\n${time(block.inside)}, from ${time(block.start)}\n${where}`;
}

function setUpTimeline() {
  const canvas = byId("timeline"), under = (event) => timeAt(pointIn(canvas, event)[0]);
  const keys = { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), ArrowLeft: () => pan(-100), ArrowRight: () => pan(100) };
  for (const kind of KINDS) if (siteColors.includes(kind.color)) addSwatch(byId("legend"), `rgb(${kind.color})`, kind.name);
  byId("first-rank").value = 0;
  byId("last-rank").value = byId("last-rank").max = byId("first-rank").max = data.ranks - 1;
  for (const id of ["first-rank", "last-rank", "show-arrows"]) byId(id).oninput = () => zoom(1);
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("zoom-all").onclick = () => show(data.timeline.from, data.timeline.to);
  canvas.onkeydown = (event) => keys[event.key]?.();
  canvas.ondblclick = (event) => zoom(event.shiftKey ? 4 : 0.25, under(event));
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && pan(-event.movementX);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -50, 50) / 120), under(event));
  };
  explain(canvas, describeTimeline);
  const [from, to] = [Math.max(data.runStart, data.timeline.from), Math.min(data.runEnd, data.timeline.to)];
  if (from < to) show(from, to);
  else byId("zoom-all").onclick();
}

// The other charts

function drawMatrix() {
  const { matrix, side, ranksPerCell } = data.traffic, canvas = byId("matrix");
  const most = matrix.reduce((largest, cell) => Math.max(largest, cell[3]), 1);
  canvas.hidden = !matrix.length;
  byId("matrix-note").textContent = matrix.length
    ? `Rows send and columns receive, collectives aside. The darkest is ${bytes(most)}.`
    : "The program sent no point-to-point or one-sided messages.";
  const room = Math.min(canvas.clientWidth - 60, 340), cell = room / side, left = 44, top = 20;
  const [pen] = prepare(canvas, matrix.length ? room + top + 8 : 0);
  box(pen, "#f4f6f9", left, top, room, room);
  const painted = cell > 8 ? cell - 1 : cell;
  for (const [from, to, , size] of matrix)
    box(pen, `hsl(205 85% ${85 - 60 * Math.sqrt(size / most)}%)`, left + to * cell, top + from * cell, painted, painted);
  for (let i = 0; i < side; i += roundStep(36 / cell)) {
    label(pen, i * ranksPerCell, left - 6, top + (i + 0.5) * cell, "right");
    label(pen, i * ranksPerCell, left + (i + 0.5) * cell, 10, "center");
  }
  const ranks = (i) => ranksPerCell === 1 ? `rank ${i}`
    : `ranks ${i * ranksPerCell}-${Math.min((i + 1) * ranksPerCell, data.ranks) - 1}`;
  explain(canvas, (x, y) => {
    const [row, column] = [Math.floor((y - top) / cell), Math.floor((x - left) / cell)];
    const found = matrix.find(([from, to]) => from === row && to === column);
    return found && `${ranks(row)} to ${ranks(column)}\n${bytes(found[3])} in ${plural(found[2], "message")}`;
  });
}

function drawSizes() {
  const { sizes, protocols } = data.traffic, note = byId("sizes-note");
  byId("size-counts").hidden = byId("size-bytes").hidden = !sizes.length;
  note.textContent = sizes.length ? "Messages, then bytes, by size up to.\u2003" : "None.";
  if (!sizes.length) return;
  for (const role of new Set(sizes.map(([each]) => each))) addSwatch(note, PROTOCOL_COLORS[role], protocols[role]);
  const classes = sizes.map((cell) => cell[1]), least = Math.min(...classes);
  const inClass = (i) => sizes.filter((cell) => cell[1] === least + i);
  const powerOfTwo = (value) => 2 ** Math.ceil(Math.log2(Math.max(value, 1)));
  for (const [id, column, format, step] of [["size-counts", 2, count], ["size-bytes", 3, bytes, powerOfTwo]]) {
    const bars = Array.from({ length: Math.max(...classes) - least + 1 }, (_, i) => ({
      name: bytes(2 ** (least + i)),
      stack: inClass(i).map((cell) => [cell[column], PROTOCOL_COLORS[cell[0]]]),
      text: inClass(i).map((cell) => `${protocols[cell[0]]}: ${plural(cell[2], "message")}, ${bytes(cell[3])}`).join("\n"),
    }));
    const barAt = drawBars(byId(id), 180, bars, format, step);
    explain(byId(id), (x) => barAt(x)?.text);
  }
}

function drawCollectives() {
  const { series, total } = data.collectives, note = byId("collectives-note");
  note.textContent = total ? "" : "The program called no collectives.";
  if (total) {
    addSwatch(note, "#d55e00", "the quickest rank's time");
    addSwatch(note, "#f2c19b", "the slowest rank's");
    note.append(`Click a call to see it in the timeline.${total > series.length ? ` These are the costliest of ${total}.` : ""}`);
  }
  byId("collectives").replaceChildren();
  const canvases = series.map((each) => {
    const chart = add(byId("collectives"), "div");
    add(chart, "h3", siteName(each.site));
    const thinned = each.points.length / 4 < each.calls ? "; each bar is the slowest of several" : "";
    add(chart, "p", `${plural(each.calls, "call")} on ${data.comms[each.comm]}${thinned}`, "note");
    return add(chart, "canvas");
  });
  canvases.forEach((canvas, i) => {
    const bars = Array.from(tuples(series[i].points, 4), ([number, end, slowest, quickest]) => ({
      name: count(number), from: end - slowest, to: end,
      stack: [[quickest, "#d55e00"], [slowest - quickest, "#f2c19b"]],
      text: `call ${count(number)}\nfrom ${time(quickest)} to ${time(slowest)}`,
    }));
    const barAt = drawBars(canvas, 140, bars, time);
    explain(canvas, (x) => barAt(x)?.text);
    canvas.onclick = (event) => {
      const bar = barAt(pointIn(canvas, event)[0]);
      if (bar) reveal(bar.from, bar.to);
    };
  });
}

// Text

function writeFindings() {
  if (!data.findings.length) add(byId("findings"), "p", "None: nothing that Tern looks for cost a notable share of the run.");
  for (const finding of data.findings) {
    const card = add(byId("findings"), "div", "", "finding");
    add(card, "button", "Show").onclick = () => reveal(finding.from, finding.to);
    add(card, "h3", finding.title);
    add(card, "p", finding.text);
    add(card, "p", `Remedy: ${finding.remedy}`, "note");
  }
}

function writeSites() {
  for (const site of data.sites.filter((each) => each.calls).sort((a, b) => b.time - a.time).slice(0, 500)) {
    const starts = /^MPI_(Init|Init_thread|Session_init)$/.test(site.name); // before waits are told apart
    const share = (part) => starts ? "" : `${Math.round(clamp((100 * part) / (site.time || 1), 0, 100))}%`;
    const row = add(byId("sites"), "tr");
    const shares = [site.waiting, site.time - site.waiting - site.asleep, site.asleep].map(share);
    for (const text of [site.name, site.place, count(site.calls), bytes(site.bytes), time(site.time), ...shares]) add(row, "td", text);
  }
}

function drawAll() {
  drawTimeline();
  drawMatrix();
  drawSizes();
  drawCollectives();
}

document.title = byId("title").textContent = `${data.program ?? "A program"} on ${plural(data.ranks, "rank")}`;
byId("summary").textContent = `Tern MPI report. The run took ${time(data.runEnd - data.runStart)} after MPI_Init, with ` +
  `${plural(data.sites.reduce((sum, site) => sum + site.calls, 0), "call")}.`;
writeFindings();
writeSites();
setUpTimeline();
drawAll();
addEventListener("resize", drawAll);
