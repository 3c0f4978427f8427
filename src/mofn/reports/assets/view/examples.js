// Stepping through the table's rows: all that the page holds, its mistakes, or one kind of them.

class ExamplePicker {
  constructor(app) {
    this.app = app;
    const { examples, rows, quality } = app.base.table;
    this.all = examples;
    this.groups = new Map([[`All ${counted(examples.length, "row")} here`, examples]]);
    const mistakes = examples.filter(isMistake);
    if (mistakes.length)
      this.groups.set(`Only the ${counted(mistakes.length, "mistake")} here`, mistakes);
    this.fixedGroups = new Map(this.groups);
    byId("row").onchange = () => app.load(this.shown[byId("row").selectedIndex - 1] ?? null);
    byId("row-group").onchange = () => this.open(byId("row-group").value);
    byId("previous-row").onclick = () => this.step(-1);
    byId("next-row").onclick = () => this.step(1);
    const chosen = quality?.confusion ? ", chosen so that mistakes are among them" : "";
    if (examples.length < rows)
      fill(byId("rows-note"), `Of the table's ${whole(rows)} rows${chosen}.`);
    byId("examples").hidden = false;
    this.list();
  }

  /** Offer the rows of one group; by default, all. */
  list(name = this.groups.keys().next().value) {
    this.shown = this.groups.get(name);
    const options = [...this.groups.keys()].map((value) => element("option", { value }, value));
    Object.assign(fill(byId("row-group"), options), { value: name, hidden: options.length < 2 });
    const { classes } = this.app.base.table.quality ?? {};
    const rows = this.shown.map((example) => {
      const label = example.label === undefined ? "" : `, labelled ${classes[example.label]}`;
      return element(
        "option",
        {},
        `Row ${example.row}${isMistake(example) ? " (wrong)" : ""}${label}`,
      );
    });
    fill(byId("row"), element("option", {}, "Try a row of the table"), rows);
  }

  open(name) {
    this.list(name);
    this.app.load(this.shown[0]);
  }

  /** Step through these rows, as a cell of the confusion matrix asks. */
  openGroup(name, examples) {
    this.groups = new Map([...this.fixedGroups, [name, examples]]);
    this.open(name);
  }

  step(by) {
    const place = this.shown.indexOf(this.app.example);
    this.app.load(this.shown.at((place < 0 ? Math.min(by, 0) : place + by) % this.shown.length));
  }

  refresh() {
    const { example } = this.app;
    if (example && !this.shown.includes(example)) this.list();
    byId("row").selectedIndex = this.shown.indexOf(example) + 1;
  }
}

function isMistake({ label, answer }) {
  return label !== answer;
}
