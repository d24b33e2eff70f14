// The rank-to-rank matrix, the histograms of sizes, and each collective call by call.

function drawMatrix() {
  const {matrix, side, ranksPerCell} = data.traffic, canvas = byId("matrix");
  const most = matrix.reduce((largest, cell) => Math.max(largest, cell[3]), 1);
  canvas.hidden = !matrix.length;
  byId("matrix-note").textContent = matrix.length ?
      `Rows send and columns receive, collectives aside. The darkest is ${bytes(most)}.` :
      "The program sent no point-to-point or one-sided messages.";
  const room = Math.min(canvas.clientWidth - 60, 340), cell = room / side, left = 44, top = 20;
  const [pen] = prepare(canvas, matrix.length ? room + top + 8 : 0);
  box(pen, "#f4f6f9", left, top, room, room);
  const painted = cell > 8 ? cell - 1 : cell;
  for (const [from, to, , size] of matrix)
    box(pen, `hsl(205 85% ${85 - 60 * Math.sqrt(size / most)}%)`, left + to * cell, top + from * cell,
        painted, painted);
  for (let i = 0; i < side; i += roundStep(36 / cell)) {
    label(pen, i * ranksPerCell, left - 6, top + (i + 0.5) * cell, "right");
    label(pen, i * ranksPerCell, left + (i + 0.5) * cell, 10, "center");
  }
  const ranks = (i) => ranksPerCell === 1 ?
      `rank ${i}` :
      `ranks ${i * ranksPerCell}-${Math.min((i + 1) * ranksPerCell, data.ranks) - 1}`;
  explain(canvas, (x, y) => {
    const [row, column] = [Math.floor((y - top) / cell), Math.floor((x - left) / cell)];
    const found = matrix.find(([from, to]) => from === row && to === column);
    return found && `${ranks(row)} to ${ranks(column)}\n${bytes(found[3])} in ${plural(found[2], "message")}`;
  });
}

function drawSizes() {
  const {sizes, protocols} = data.traffic, note = byId("sizes-note");
  byId("size-counts").hidden = byId("size-bytes").hidden = !sizes.length;
  note.textContent = sizes.length ? "Messages, then bytes, by size up to.\u2003" : "None.";
  if (!sizes.length) return;
  for (const role of new Set(sizes.map(([each]) => each)))
    addSwatch(note, PROTOCOL_COLORS[role], protocols[role]);
  const classes = sizes.map((cell) => cell[1]), least = Math.min(...classes);
  const inClass = (i) => sizes.filter((cell) => cell[1] === least + i);
  const describe = (cell) => `${protocols[cell[0]]}: ${plural(cell[2], "message")}, ${bytes(cell[3])}`;
  const powerOfTwo = (value) => 2 ** Math.ceil(Math.log2(Math.max(value, 1)));
  for (const [id, column, format, step] of [
           ["size-counts", 2, count], ["size-bytes", 3, bytes, powerOfTwo]]) {
    const barOf = (_, i) => ({
      name: bytes(2 ** (least + i)),
      stack: inClass(i).map((cell) => [cell[column], PROTOCOL_COLORS[cell[0]]]),
      text: inClass(i).map(describe).join("\n"),
    });
    const bars = Array.from({length: Math.max(...classes) - least + 1}, barOf);
    const barAt = drawBars(byId(id), 180, bars, format, step);
    explain(byId(id), (x) => barAt(x)?.text);
  }
}

function drawCollectives() {
  const {series, total} = data.collectives, note = byId("collectives-note");
  note.textContent = total ? "" : "The program called no collectives.";
  if (total) {
    addSwatch(note, "#d55e00", "the quickest rank's time");
    addSwatch(note, "#f2c19b", "the slowest rank's");
    note.append("Click a call to see it in the timeline.");
    if (total > series.length) note.append(` These are the costliest of ${total}.`);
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
    const barOf = ([number, end, slowest, quickest]) => ({
      name: count(number),
      from: end - slowest,
      to: end,
      stack: [[quickest, "#d55e00"], [slowest - quickest, "#f2c19b"]],
      text: `call ${count(number)}\nfrom ${time(quickest)} to ${time(slowest)}`,
    });
    const bars = Array.from(tuples(series[i].points, 4), barOf);
    const barAt = drawBars(canvas, 140, bars, time);
    explain(canvas, (x) => barAt(x)?.text);
    canvas.onclick = (event) => {
      const bar = barAt(pointIn(canvas, event)[0]);
      if (bar) reveal(bar.from, bar.to);
    };
  });
}
