// The panel of facts: the list of controls, with those that no rule reads folded away.

const INPUTS_A_PAGE = 40;
const INPUTS_WITHOUT_SEARCH = 12;

class InputPanel {
  constructor(app) {
    this.app = app;
    const { inputs } = app.base;
    this.offered = inputs.filter((input) => input.isRead || input.byProfile || app.pixels);
    this.controls = new Map(); // by input, once it has been on view
    byId("clear").onclick = () => app.clear();
    byId("find-input").hidden = this.offered.length <= INPUTS_WITHOUT_SEARCH;
    byId("find-input").oninput = () => this.list();
    const unused = inputs.length - this.offered.length;
    if (unused)
      fill(byId("left-out"), `Left out: ${counted(unused, "fact")} that nothing depends on.`);
    this.list();
  }

  list() {
    const search = byId("find-input").value.trim();
    const isListed = (input) =>
      search ? hasWords(`${input.name} ${input.label}`, search) : !this.app.pixels;
    const found = this.offered.filter(isListed);
    const others = search ? [] : found.filter(({ isRead }) => !isRead);
    const main = search ? found : found.filter(({ isRead }) => isRead);
    showInPages(byId("inputs"), main, INPUTS_A_PAGE, (input) => this.controlOf(input).element);
    showInPages(
      byId("other-inputs"),
      others,
      INPUTS_A_PAGE,
      (input) => this.controlOf(input).element,
    );
    byId("others").hidden = !others.length;
  }

  controlOf(input) {
    if (!this.controls.has(input)) this.controls.set(input, new Control(this.app, input));
    this.controls.get(input).refresh();
    return this.controls.get(input);
  }

  refresh() {
    for (const control of this.controls.values())
      if (control.element.isConnected) control.refresh();
    const others = this.offered.filter(({ isRead }) => !isRead);
    const entered = others.filter((input) => this.app.facts.has(input)).length;
    fill(
      byId("others-title"),
      counted(others.length, "other fact"),
      entered ? ` (${entered} entered)` : "",
    );
    const { facts } = this.app;
    const known = this.app.pixels ? [] : this.app.known();
    const lines = known.map((input) => element("li", {}, factWords(input, facts.get(input))));
    const unknown = this.offered.filter((input) => input.isRead && !facts.get(input)?.chances);
    fill(
      byId("printed-facts"),
      lines,
      unknown.length
        ? element(
            "li",
            {},
            `Unknown: ${listed(
              unknown.map(({ label }) => label),
              30,
            )}`,
          )
        : null,
    );
  }

  /** Bring an input's control into view, and the focus to it. */
  focus(input) {
    const control = this.controlOf(input);
    if (!control.element.isConnected) {
      byId("find-input").value = input.name;
      this.list();
      byId("inputs").prepend(control.element);
    }
    if (byId("others").contains(control.element)) byId("others").open = true;
    control.focus();
  }
}
