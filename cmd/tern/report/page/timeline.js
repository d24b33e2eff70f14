// The timeline: a row for each thread, with arrows for messages, that can be zoomed and panned.

const LEFT = 76, AXIS = 22, ARROW_LIMIT = 1500;
const arrows = [...tuples(data.timeline.arrows, 7)];
const rows = data.timeline.rows.map((row) => {
  let end = 0;
  const blocks = Array.from(tuples(row.blocks, 5), ([gap, length, site, calls, inside]) => {
    const start = end + gap;
    end = start + length;
    return {start, end, site, calls, inside};
  });
  return {...row, blocks};
});
const view = {
  from: 0,
  to: 1,
  firstRow: 0,
  rows,
  rowHeight: 0,
  width: 1,
  arrows: [],
  pending: false
};
const xOf = (moment) => LEFT + ((moment - view.from) / (view.to - view.from)) * view.width;
const timeAt = (x) => view.from + ((x - LEFT) / view.width) * (view.to - view.from);
const yOf = (row) => AXIS + (row - view.firstRow + 0.5) * view.rowHeight;

function firstBlockEndingAfter(blocks, moment) {
  let low = 0;
  for (let high = blocks.length; low < high;) {
    const middle = (low + high) >> 1;
    if (blocks[middle].end < moment)
      low = middle + 1;
    else
      high = middle;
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
  for (let x = 0; x < view.width; x++)
    if (share[x] > 0) pixels[offset + 4 * x + 3] = 60 + 195 * share[x];
}

function drawRows(pen) {
  const image = new ImageData(view.width, view.rows.length), height = view.rowHeight;
  const wide = view.rows.map(() => []);
  view.rows.forEach((row, i) => shadeRow(row, image.data, 4 * view.width * i, wide[i]));
  const strip = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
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
      if (height >= 16 && width > 7.5 * text.length + 8)
        label(pen, text, x + 5, y - height / 12, "left", "#fff");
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
  const inView = arrows.filter(
      ([from, sent, to, received]) =>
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
  view.rowHeight =
      view.rows.length > 8000 ? 8000 / view.rows.length : clamp(Math.floor(540 / view.rows.length), 1, 30);
  const height = AXIS + view.rows.length * view.rowHeight;
  const [pen, width] = prepare(byId("timeline"), height);
  view.width = Math.max(width - LEFT, 1);
  drawAxis(pen, height);
  if (view.rows.length) drawRows(pen);
  const sampled = arrows.length < data.timeline.messages;
  const notes = [
    "White is time outside MPI. Drag to pan; Ctrl and the wheel, a double click, or + and − to zoom.",
    drawArrows(pen) > ARROW_LIMIT && "Zoom in to see messages.",
    data.timeline.merged && "Short calls are merged into blocks.",
    sampled && `Arrows are a sample of ${plural(data.timeline.messages, "message")}.`,
    (sampled || data.timeline.merged) &&
        `For more detail: tern report --from ${Math.floor(view.from)}ns --to ${Math.ceil(view.to)}ns`,
  ];
  byId("timeline-note").textContent = notes.filter(Boolean).join(" ");
}

function show(from, to) {
  const whole = Math.max(data.timeline.to - data.timeline.from, 1),
        length = clamp(to - from, Math.min(100, whole), whole);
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
  byId("timeline").scrollIntoView({block: "nearest"});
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
  const block = row.blocks[firstBlockEndingAfter(row.blocks, timeAt(x - 1))],
        where = `rank ${row.rank} on ${row.host}`;
  if (!block || block.start > timeAt(x + 1)) return `outside MPI\n${where}`;
  const what = block.calls > 1 ? `${count(block.calls)} calls, the longest ` : "";
  return `${what}${siteName(block.site)}\n${time(block.inside)}, from ${time(block.start)}\n${where}`;
}

function setUpTimeline() {
  const canvas = byId("timeline"), under = (event) => timeAt(pointIn(canvas, event)[0]);
  const keys = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    ArrowLeft: () => pan(-100),
    ArrowRight: () => pan(100)
  };
  const used = siteColors.filter((_, site) => data.sites[site].calls);
  for (const kind of KINDS.filter((each) => used.includes(each.color)))
    addSwatch(byId("legend"), `rgb(${kind.color})`, kind.name);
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
  if (from < to)
    show(from, to);
  else
    byId("zoom-all").onclick();
}
