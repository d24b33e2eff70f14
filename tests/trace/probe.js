// Uses the report as a person would, and leaves what it saw in the element "seen". test_page.py appends this.
const seen = { errors: pageErrors };
const canvasOf = (id) => document.getElementById(id);

function inked(canvas) {
  const { data: pixels } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return pixels.some((value, i) => i % 4 === 0 && Math.abs(value - pixels[i + 2]) > 60);
}

function fire(id, type, x, y, more = {}) {
  const { left, top } = canvasOf(id).getBoundingClientRect();
  const Kind = type === "wheel" ? WheelEvent : PointerEvent;
  canvasOf(id).dispatchEvent(new Kind(type, { clientX: left + x, clientY: top + y, ...more }));
  return canvasOf("tip").textContent;
}

function after(action) {
  action();
  drawTimeline();
  return [view.from, view.to];
}

seen.findings = [...document.querySelectorAll(".finding h3")].map((each) => each.textContent);
seen.headings = [...document.querySelectorAll("h2")].map((each) => each.textContent);
seen.inked = [...document.querySelectorAll("canvas")].map(inked);
seen.collectives = canvasOf("collectives").textContent;
seen.whole = after(() => canvasOf("zoom-all").click());
seen.zoomed = after(() => canvasOf("zoom-in").click());
seen.dragged = after(() => fire("timeline", "pointermove", 300, 40, { buttons: 1, movementX: -50 }));
seen.wheeled = after(() => fire("timeline", "wheel", 300, 40, { ctrlKey: true, deltaY: -50 }));
seen.revealed = after(() => document.querySelector(".finding button").click());

const [sender, sent, receiver, received] = arrows[0];
after(() => reveal(sent, received));
seen.arrow = fire("timeline", "mousemove", xOf((sent + received) / 2), (yOf(sender) + yOf(receiver)) / 2);
seen.cell = fire("matrix", "mousemove", 380, 22);
seen.note = canvasOf("timeline-note").textContent;
seen.markup = document.querySelectorAll("b").length;
seen.rows = (after(() => (canvasOf("last-rank").value = 1)), view.rows.length);
add(document.body, "pre", JSON.stringify(seen)).id = "seen";
