// Writes the findings and the table of sites, and starts the drawing.

function writeFindings() {
  if (!data.findings.length)
    add(byId("findings"), "p", "None: nothing that Tern looks for cost a notable share of the run.");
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
    const sums = [count(site.calls), bytes(site.bytes), time(site.time)];
    for (const text of [site.name, site.place, ...sums, ...shares]) add(row, "td", text);
  }
}

function drawAll() {
  drawTimeline();
  drawMatrix();
  drawSizes();
  drawCollectives();
}

const callCount = data.sites.reduce((sum, site) => sum + site.calls, 0);
document.title = byId("title").textContent =
    `${data.program ?? "A program"} on ${plural(data.ranks, "rank")}`;
byId("summary").textContent = `Tern MPI report. The run took ${time(data.runEnd - data.runStart)} ` +
    `after MPI_Init, with ${plural(callCount, "call")}.`;
writeFindings();
writeSites();
setUpTimeline();
drawAll();
addEventListener("resize", drawAll);
