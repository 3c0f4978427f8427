// The rule graph. Its layers are columns of equally tall rows, so that every link can be placed in
// percentages, and nothing needs measuring again for another window or for paper.

const MOST_IN_A_LAYER = 30; // with more, only the surroundings of one atom are drawn
const MOST_LINKS = 100; // with more, only that atom's are drawn
const GAPS_PERCENT = 36; // of the width, for the links

class Graph {
  constructor(app) {
    this.app = app;
    const { base, pixels } = app;
    // Pixels need no nodes: each rule's picture shows its links to them.
    this.layers = base.layers.slice(pixels ? 1 : 0).filter((layer) => layer.length);
    const nodes = new Set(this.layers.flat());
    this.links = [...nodes]
      .flatMap((node) => linksInto(base, node))
      .filter(({ source }) => nodes.has(source));
    this.isLarge = this.layers.some((layer) => layer.length > MOST_IN_A_LAYER);
    this.picked = null;
    this.pointedAt = null;
    byId("graph").hidden = !this.links.length;
  }

  refresh() {
    if (!this.links.length) return;
    const { base, inference } = this.app;
    if (!this.buttons || (this.isLarge && this.centre() !== this.builtAround)) this.build();
    for (const [node, button] of this.buttons) {
      const probability = inference.isImpossible() ? null : inference.probability(node);
      button.ariaPressed = node === this.picked;
      button.dataset.probability = probability;
      button.style.setProperty("--share", (probability ?? 0).toFixed(3));
      fill(button.lastChild, probability === null ? null : percent(probability, 0));
    }
    const all = sumOf(this.layers.map((layer) => layer.length));
    const centre = quoted(atomWords(base, this.centre()));
    const around = `Of ${whole(all)} boxes, those closest to ${centre} are shown.`;
    fill(byId("graph-note"), this.isLarge ? around : null);
    for (const card of this.cards ?? []) card.refresh();
    this.drawLinks();
  }

  /** The atom that was picked, or else the decision. */
  centre() {
    const { gates, competes } = this.app.conclusion;
    return this.standIn(this.picked ?? gates[competes ? this.app.decision() : 0].node);
  }

  /** A value without a rule has no links, so those of its strongest rival stand for them. */
  standIn(node) {
    const { base, logic } = this.app;
    const gate = base.gateOf.get(node);
    return (gate && base.isRuleless(gate) && logic.strongestRival(gate)?.node) || node;
  }

  /** In each layer, the atoms with the heaviest paths to or from the centre. */
  surroundings(centre) {
    const closeness = new Map([[centre, 1]]);
    const pass = (from, to, weight) => {
      if (closeness.has(from))
        closeness.set(to, (closeness.get(to) ?? 0) + closeness.get(from) * (Math.abs(weight) || 1));
    };
    for (const { source, target, weight } of this.links.toReversed()) pass(target, source, weight);
    for (const { source, target, weight } of this.links)
      if (source === centre) pass(source, target, weight);
    return this.layers.map((layer) => {
      if (layer.length <= MOST_IN_A_LAYER) return layer;
      const closest = largestFirst(
        layer.filter((node) => closeness.has(node)),
        (node) => closeness.get(node),
      );
      return rising(closest.slice(0, MOST_IN_A_LAYER));
    });
  }

  build() {
    this.builtAround = this.centre();
    this.columns = (this.isLarge ? this.surroundings(this.builtAround) : this.layers).filter(
      (layer) => layer.length,
    );
    this.buttons = new Map(this.columns.flat().map((node) => [node, this.button(node)]));
    this.places = new Map(
      this.columns.flatMap((nodes, column) => nodes.map((node, row) => [node, { column, row }])),
    );
    this.svg = svgElement("svg", {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      "aria-hidden": true,
    });
    const columns = this.columns.map((nodes) =>
      element(
        "div.layer",
        {},
        nodes.map((node) => this.buttons.get(node)),
      ),
    );
    fill(byId("drawing"), this.svg, columns).style =
      `--columns: ${columns.length}; --gap: ${this.gap()}%`;
  }

  gap() {
    return GAPS_PERCENT / Math.max(1, this.columns.length - 1);
  }

  button(node) {
    const { base } = this.app;
    const text = [
      element("span.name", {}, wrapping(atomWords(base, node))),
      " ",
      element("span.number", {}),
    ];
    const button = element("button.node", { dataset: { atom: base.atoms[node].key } }, text);
    button.onclick = () => this.pick(node);
    button.onpointerenter = button.onfocus = () => this.pointAt(node);
    button.onpointerleave = button.onblur = () => this.pointAt(null);
    return button;
  }

  pointAt(node) {
    this.pointedAt = node;
    this.drawLinks();
  }

  /** Show an atom's rules below the graph; a second time, put them away. */
  pick(node) {
    this.picked = node === this.picked ? null : node;
    const { isOrdered, nodes } = this.app.base.variableOf[this.picked] ?? {};
    const own = this.app.rules.statements.filter(
      ({ head }) => head === this.picked || (isOrdered && nodes.includes(head)),
    );
    this.cards = own.map((statement) => new Card(this.app, statement));
    fill(
      byId("picked"),
      this.cards.map((card) => card.element),
    );
    this.refresh();
    this.buttons.get(node)?.focus({ preventScroll: true });
    if (own.length) byId("picked").scrollIntoView({ block: "nearest" });
  }

  drawLinks() {
    const links = this.links.filter(
      ({ source, target }) => this.places.has(source) && this.places.has(target),
    );
    const isCrowded = links.length > MOST_LINKS;
    const centre = isCrowded || this.picked !== null ? this.centre() : null;
    const focus = this.standIn(this.pointedAt) ?? centre;
    const touches = ({ source, target }) => focus === null || source === focus || target === focus;
    const paths = (isCrowded ? links.filter(touches) : links).map((link) => {
      const { source, weight } = link;
      const holds = this.app.logic.truth(source);
      return svgElement("path", {
        d: this.route(link),
        class: weight > 0 ? "for" : weight < 0 ? "against" : "either",
        "stroke-width": 0.7 + 0.7 * Math.min(Math.abs(weight) || 1, 4),
        opacity: !touches(link) ? 0.08 : holds === false ? 0.2 : holds ? 0.95 : 0.5,
      });
    });
    fill(this.svg, paths);
  }

  /** A curve between two boxes that slips between the rows of each layer on its way. */
  route({ source, target }) {
    const [from, to] = [source, target].map((node) => this.places.get(node));
    const width = (100 - GAPS_PERCENT) / this.columns.length;
    const left = (column) => column * (width + this.gap());
    const rowHeight = (column) => 100 / this.columns[column].length;
    const end = (to.row + 0.5) * rowHeight(to.column);
    let y = (from.row + 0.5) * rowHeight(from.column);
    let path = `M${left(from.column) + width},${y}`;
    for (let column = from.column + 1; column <= to.column; column++) {
      const straight = y + (end - y) / (to.column - column + 1);
      const next =
        column === to.column ? end : Math.round(straight / rowHeight(column)) * rowHeight(column);
      const middle = left(column) - this.gap() / 2;
      path += `C${middle},${y} ${middle},${next} ${left(column)},${next}`;
      if (column < to.column) path += `h${width}`;
      y = next;
    }
    return path;
  }
}
