// The pad on which the facts of a picture are drawn.

class Pad {
  constructor(app) {
    this.app = app;
    this.canvas = app.pixels.canvas("The facts as a picture; drag to draw");
    const brushes = new Map([
      ["Scroll", null],
      ["Draw", (input) => this.shade(input, 1)],
      ["Erase", (input) => this.shade(input, -1)],
      ["Hide", () => ""],
    ]);
    // A finger scrolls until a brush is chosen; a mouse has its wheel for that.
    if (!navigator.maxTouchPoints) brushes.delete("Scroll");
    const choose = (name) => {
      [this.name, this.brush] = [name, brushes.get(name)];
      this.canvas.classList.toggle("drawing", Boolean(this.brush));
    };
    const segments = [...brushes.keys()].map((name) => segment("brush", name, () => choose(name)));
    segments[0].radio.checked = true;
    choose([...brushes.keys()][0]);
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => this.stroke(event);
    const blank = element("button", { onclick: () => app.enter(this.blank()) }, "Blank");
    const tools = element(
      "span.switch",
      { role: "radiogroup", ariaLabel: "Brush" },
      segments.map(({ label }) => label),
    );
    const { width, height, places } = app.pixels;
    const unused = places.length < width * height ? " Cream ones are not in the rule file." : "";
    const legend = hint(`Grey pixels are unknown.${unused}`);
    fill(byId("pad"), element("div.controls", {}, tools, blank), this.canvas, legend).hidden =
      false;
  }

  refresh() {
    this.canvas.getContext("2d").putImageData(this.app.pixels.picture, 0, 0);
  }

  /** The text for a pixel's darkest state, or with -1 its lightest. */
  shade(input, direction) {
    return input.states[argmax(this.app.pixels.shades[input.index].map((dark) => direction * dark))]
      .text;
  }

  blank() {
    return this.app.base.inputs.map((input) => [input, this.shade(input, -1)]);
  }

  stroke(event) {
    if (!event.buttons || !this.brush) return;
    const { width, height } = this.app.pixels;
    const box = this.canvas.getBoundingClientRect();
    const point = [
      ((event.clientX - box.left) / box.width) * width,
      ((event.clientY - box.top) / box.height) * height,
    ];
    if (event.type === "pointerdown") this.canvas.setPointerCapture(event.pointerId);
    else if (!this.canvas.hasPointerCapture(event.pointerId)) return; // the drag began elsewhere
    const covered = this.under(event.type === "pointerdown" ? point : this.last, point);
    // The first stroke on an unknown picture lays down blank paper, as anyone would expect.
    const paper = this.name === "Draw" && !this.app.facts.size ? this.blank() : [];
    const changes = covered
      .map((input) => [input, this.brush(input)])
      .filter(([input, text]) => text !== (this.app.facts.get(input)?.text ?? ""));
    if (paper.length || changes.length) this.app.enter([...paper, ...changes]);
    this.last = point;
  }

  /** The inputs whose pixels a stroke between two points covers. */
  under([x0, y0], [x1, y1]) {
    const { width, height, places } = this.app.pixels;
    const radius = Math.max(0.71, Math.min(width, height) / 21);
    const length = (x1 - x0) ** 2 + (y1 - y0) ** 2 || 1;
    return this.app.base.inputs.filter((_, i) => {
      const x = (places[i] % width) + 0.5 - x0;
      const y = Math.floor(places[i] / width) + 0.5 - y0;
      const along = Math.min(1, Math.max(0, (x * (x1 - x0) + y * (y1 - y0)) / length));
      return Math.hypot(x - along * (x1 - x0), y - along * (y1 - y0)) <= radius;
    });
  }
}
