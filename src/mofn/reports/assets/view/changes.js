// What would change the decision, each answer with a button that makes its changes.

const MOST_MOVES_SHOWN = 8;

class ChangesPanel {
  constructor(app) {
    this.app = app;
    this.boxes = new Map(); // by input, once it has been known
    this.background = new Background(byId("changes"), (results) => this.show(results));
  }

  refresh() {
    const known = this.app.known();
    this.offerToFix(this.app.pixels ? [] : known);
    if (known.length) this.background.run(adviceFor(this.app, this.app.decision()));
    else this.background.finish(hint("Nothing has been entered yet."));
  }

  /** A box to tick for each fact that the reader knows cannot change, such as an age. */
  offerToFix(inputs) {
    const { fixed } = this.app;
    const names = inputs.filter((input) => fixed.has(input)).map(({ label }) => label);
    fill(
      byId("fixed-title"),
      names.length ? `Cannot change: ${listed(names)}` : "Some facts cannot change?",
    );
    byId("fixed").hidden = !inputs.length;
    byId("fixed").classList.toggle("unused", !names.length);
    for (const input of inputs.filter((each) => !this.boxes.has(each))) {
      const onchange = () => {
        if (!this.app.fixed.delete(input)) this.app.fixed.add(input);
        this.app.refresh();
      };
      const box = element("input", { type: "checkbox", autocomplete: "off", onchange });
      box.disabled = input.fixed;
      this.boxes.set(input, box);
      byId("fixed-inputs").append(element("label", {}, box, input.label));
    }
    for (const [input, box] of this.boxes) {
      box.checked = fixed.has(input);
      box.parentElement.hidden = !inputs.includes(input);
    }
  }

  show(results) {
    const answers = results.flatMap((result) => result.answers);
    const open = results.find((it) => !it.isComplete && (it.mayAssume || !answers.length));
    if (!answers.length && !open)
      return element("p", {}, "No change to the facts that may change gives another decision.");
    const isImplausible = results.some((it) => !it.isPlausible && it.answers.length);
    const lines = answers.map((answer) => this.answer(answer));
    return [
      answers.length ? element("ul.options", {}, lines) : null,
      isImplausible
        ? notice("The profiles make such a case implausible, but there is no other way.")
        : null,
      open ? hint(this.doubt(open)) : null,
      answers.length
        ? hint(
            "This is a pattern in the rules and their data. It is no cause, and no recommendation.",
          )
        : null,
    ];
  }

  doubt({ answers, searched }) {
    const tried = searched > 1 ? `${searched} changes` : "one change";
    const found = answers.length ? "Fewer or smaller changes may do" : "This page found no way";
    const reach = searched && !answers.length ? ` with up to ${tried}` : "";
    return `${found}${reach}: mofn counterfactual searches further.`;
  }

  answer({ moves, assuming, chances }) {
    const { base, facts, conclusion } = this.app;
    const supposed = assuming.map(({ input, state }) => ({ input, ...input.states[state] }));
    const words = ({ input, text }) => factWords(input, readFact(input, text, base.words));
    const changed = (move, i) => [
      i ? "and " : "",
      words(move),
      `, instead of ${valueWords(move.input, facts.get(move.input))}`,
    ];
    const assumed = (setting, i) => [
      i ? "and " : moves.length ? "assuming " : "Supposing ",
      words(setting),
    ];
    const lines = [...moves.map(changed), ...supposed.map(assumed)].map((line) =>
      element("div", {}, line),
    );
    const onclick = () => {
      this.app.suggest([...moves, ...supposed].map(({ input, text }) => [input, text]));
      goTo("decision");
    };
    const record = (settings) =>
      JSON.stringify(settings.map(({ input, text }) => [input.name, text]));
    const [answer, probability] = answerWords(conclusion, chances);
    return element(
      "li",
      { dataset: { changes: record(moves), assuming: record(supposed) } },
      element(
        "div",
        {},
        firstFew(lines, MOST_MOVES_SHOWN, (some) => some),
        hint(`gives ${quoted(answer)}`, probability && `, ${probability}`),
      ),
      element("button", { onclick }, "Try it"),
    );
  }
}
