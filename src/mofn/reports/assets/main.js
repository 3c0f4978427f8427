// The case that the reader is looking at, and the one way in which a change reaches every panel.
// engine/ works things out and never touches the page; view/ has a file for each part of the page.

class App {
  constructor(model) {
    const base = (this.base = new Base(model));
    this.facts = new Map(); // by input; see readFact
    this.example = null; // the row of the table that the case is, or was before it was edited
    this.typed = null; // the case that the reader had entered before the page replaced it
    this.fixed = new Set(); // the inputs that the advice may not change
    this.hard = false;
    this.labelled = base.table?.quality ? base.variableOf[base.table.quality.node] : null;
    this.conclusions = [...new Set([this.labelled, ...base.conclusions].filter(Boolean))];
    this.conclusion = this.conclusions[0]; // the one that is explained
    this.inference = new Inference(base, base.derived, this.facts, this.hard);
    this.pixels = base.image && new Pixels(this);
    this.inputs = new InputPanel(this);
    this.examples = base.table?.examples.length ? new ExamplePicker(this) : null;
    this.rules = new RuleList(this);
    this.address = new Address(this);
    const advice = this.conclusion ? [Decision, WhyPanel, ChangesPanel, NextPanel] : [];
    this.panels = [
      ...[this.pixels, this.inputs, this.examples, this.rules].filter(Boolean),
      ...[...advice, Scorecards, Graph].map((Panel) => new Panel(this)),
    ];
    if (this.pixels) this.panels.push(new Pad(this));
    showQuality(this);
    showHeader(this);
    setUpPrinting();
    this.address.open();
  }

  /** Take pairs of an input and the text that the reader entered for it. */
  enter(pairs) {
    this.isReadersOwn = true;
    this.change(pairs);
  }

  /** Enter pairs on the reader's behalf, and keep the reader's own case to come back to. */
  suggest(pairs, example = this.example) {
    if (this.isReadersOwn && this.facts.size)
      this.typed = { entries: this.entries(), example: this.example };
    [this.isReadersOwn, this.example] = [false, example];
    this.change(pairs);
  }

  /** Make a row of the table the case; without one, make every fact unknown. */
  load(example) {
    this.suggest(this.pairsOf(example?.entries), example);
  }

  /** Start afresh, from a case that the reader had entered or else from nothing. */
  restart({ entries, example = null } = {}) {
    [this.typed, this.example] = [null, example];
    this.enter(this.pairsOf(entries));
  }

  clear() {
    for (const id of ["find-input", "find-rule"]) byId(id).value = "";
    byId("only-met").checked = false;
    this.fix([]);
    this.inputs.list();
    this.restart();
  }

  /** Keep these inputs, and those that the file fixes, out of the advice. */
  fix(names) {
    this.fixed = new Set(this.base.inputs.filter((it) => it.fixed || names.includes(it.name)));
  }

  change(pairs) {
    for (const [input, text] of pairs) {
      const fact = readFact(input, text, this.base.words);
      if (text) this.facts.set(input, fact);
      else this.facts.delete(input);
      this.inference.observe(input, fact.chances);
    }
    this.refresh();
  }

  /** The text of each input. */
  entries() {
    return this.base.inputs.map((input) => this.facts.get(input)?.text ?? "");
  }

  pairsOf(entries = []) {
    return this.base.inputs.map((input, i) => [input, entries[i] ?? ""]);
  }

  /** What an input was in the row or case that this one started from; null if it is the same. */
  formerly(input) {
    const text = (this.example ?? this.typed)?.entries[input.index];
    const isSame = text === undefined || text === (this.facts.get(input)?.text ?? "");
    return isSame ? null : readFact(input, text, this.base.words);
  }

  readHard(hard) {
    if (hard === this.hard) return;
    this.hard = hard;
    this.inference = new Inference(this.base, this.base.derived, this.facts, hard);
  }

  refresh() {
    this.logic = new Logic(this.base, this.base.derived, allowedBy(this.base, this.facts));
    for (const panel of this.panels) panel.refresh();
    this.address.save();
  }

  /** The chosen state of a conclusion. */
  decision(conclusion = this.conclusion) {
    return decisionOf(conclusion, this.inference.chances(conclusion));
  }

  /** The inputs of which something is known. */
  known() {
    return this.base.inputs.filter((input) => this.facts.get(input)?.chances);
  }
}

new App(JSON.parse(byId("model").textContent));
