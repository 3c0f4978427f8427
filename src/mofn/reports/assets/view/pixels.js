// Pictures on the pixel grid: of a rule's members, and of the facts.

const INK = {
  paper: [255, 255, 255],
  black: [24, 30, 42],
  unknown: [226, 230, 236],
  unused: [246, 240, 224],
  for: [29, 95, 190],
  against: [222, 104, 26],
};

class Pixels {
  constructor(app) {
    this.app = app;
    Object.assign(this, app.base.image); // height, width, and by input its place and its shades
    this.inputAt = new Map(this.places.map((place, i) => [place, app.base.inputs[i]]));
    this.marks = new WeakMap();
    byId("pixels-note").hidden = false;
  }

  canvas(label) {
    return element("canvas.pixels", {
      width: this.width,
      height: this.height,
      role: "img",
      ariaLabel: label,
    });
  }

  /** A picture of the pixels that a gate reads; null if it reads none. */
  ofRule(gate) {
    const { base } = this.app;
    const weights = new Map();
    for (const { source, weight } of linksInto(base, gate.node)) {
      const { index, kind, gates } = base.variableOf[source];
      if (gates) continue;
      const asksForInk = kind !== "Category"; // a category's value may not
      const place = this.places[index];
      weights.set(place, (weights.get(place) ?? 0) + (asksForInk ? weight : 0));
    }
    if (!weights.size) return null;
    const heaviest = [...weights.values()].reduce((most, w) => Math.max(most, Math.abs(w)), 1);
    const marks = Array.from(weights, ([place, weight]) => {
      const ink = weight > 0 ? INK.for : weight < 0 ? INK.against : INK.black;
      return [place, blend(INK.paper, ink, 0.55 + (0.45 * Math.abs(weight)) / heaviest)];
    });
    const canvas = this.canvas("The rule's pixels: blue where ink counts for it, orange against");
    this.marks.set(canvas, marks);
    return canvas;
  }

  /** Blue where a pixel counts for the rule and orange where against, over the faint facts. */
  paintRule(canvas) {
    const image = new ImageData(this.faint.data.slice(), this.width);
    for (const [place, colour] of this.marks.get(canvas)) image.data.set(colour, 4 * place);
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  /** Known pixels go from white to black; unknown ones are grey, with a hint of what is likely. */
  refresh() {
    const { facts, inference } = this.app;
    const darkness = (input) =>
      sumOf(inference.chances(input).map((p, state) => p * (this.shades[input.index][state] ?? 0)));
    const known = (input, strength) =>
      facts.get(input)?.chances && blend(INK.paper, INK.black, strength * darkness(input));
    const unknown = (input) =>
      input ? blend(INK.unknown, INK.black, 0.3 * darkness(input)) : INK.unused;
    this.faint = this.image((input) => known(input, 0.13) ?? INK.paper);
    this.picture = this.image((input) => known(input, 1) ?? unknown(input));
  }

  image(colourOf) {
    const image = new ImageData(this.width, this.height);
    image.data.fill(255);
    for (let place = 0; place < this.width * this.height; place++) {
      image.data.set(colourOf(this.inputAt.get(place)), 4 * place);
    }
    return image;
  }
}

function blend(from, to, share) {
  return from.map((channel, i) => channel + (to[i] - channel) * share);
}
