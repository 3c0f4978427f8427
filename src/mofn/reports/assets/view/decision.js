// The decision for the case, its probability, and how far to trust that.

const MOST_OUTCOMES = 4;
const MOST_GRADES = 7;

/** A conclusion's answer and its probability. A number gets no probability. */
function answerWords(conclusion, chances) {
  const { numbers, states } = conclusion;
  const state = decisionOf(conclusion, chances);
  if (numbers) return [withUnit(states[state].label, conclusion), ""];
  return [states[state].label, percent(chances[state])];
}

/** Where the file sets a threshold: `“yes” from a probability of 10%`. */
function thresholdWords({ thresholds = [], states, isOrdered }) {
  const words = ({ state, probability }) =>
    `${quoted(states[state].label)}${isOrdered && states[state + 1] ? " or higher" : ""} ` +
    `${fromWords(probability)}`;
  return thresholds.length ? `It says ${listed(thresholds.map(words))}.` : "";
}

class Decision {
  constructor(app) {
    this.app = app;
    const about = fill(
      byId("about"),
      app.conclusions.map(({ label }) => element("option", {}, label)),
    );
    about.hidden = app.conclusions.length < 2;
    about.onchange = () => {
      app.conclusion = app.conclusions[about.selectedIndex];
      app.refresh();
    };
    byId("hard").onchange = ({ target }) => {
      app.readHard(target.checked);
      app.refresh();
    };
  }

  refresh() {
    const { conclusion, conclusions, inference, hard } = this.app;
    byId("about").selectedIndex = conclusions.indexOf(conclusion);
    byId("hard").checked = hard;
    const isImpossible = inference.isImpossible();
    const chances = inference.chances(conclusion);
    const [answer, probability] = isImpossible
      ? ["no answer", ""]
      : answerWords(conclusion, chances);
    const reading = hard ? ", as strict logic" : "";
    fill(
      byId("subject"),
      conclusion.label,
      reading,
      this.app.known().length ? "" : ", with nothing known",
    );
    fill(byId("answer"), answer);
    fill(byId("probability"), probability).nextElementSibling.hidden = !probability;
    fill(byId("context"), isImpossible ? null : this.context(chances));
    fill(
      byId("now"),
      `${conclusion.label}: `,
      element("b", {}, answer),
      probability && ` (${probability})`,
    );
    fill(byId("outcomes"), isImpossible ? null : this.outcomes(chances));
    fill(byId("method"), isImpossible ? null : this.method());
    fill(byId("notices"), this.rowNotice(), this.wayBack(), this.warnings().map(notice));
    byId("advice").hidden = isImpossible;
  }

  /** What a reader needs to understand an answer that is not simply the likeliest. */
  context(chances) {
    const { conclusion } = this.app;
    const { numbers, isOrdered } = conclusion;
    const isMedian = isOrdered && this.app.decision() !== argmax(chances);
    const median = "Not the likeliest outcome, but the median: neither side of it is over 50%.";
    if (!numbers) return thresholdWords(conclusion) || (isMedian ? median : "");
    const ends = [0.1, 0.9].map((share) => rounded(quantileOf(numbers, chances, share), numbers));
    const mean = rounded(dot(chances, numbers), numbers);
    const range = withUnit(span(ends), conclusion);
    return `80% range: ${range}. Mean: ${mean}. ${thresholdWords(conclusion)}`;
  }

  outcomes(chances) {
    const decision = this.app.decision();
    const likeliest = largestFirst(chances.keys(), (i) => (i === decision ? 2 : chances[i]));
    const few = likeliest.slice(0, this.app.conclusion.isOrdered ? MOST_GRADES : MOST_OUTCOMES);
    const shown =
      this.app.conclusion.isOrdered || few.length === chances.length ? rising(few) : few;
    return shown.map((state) =>
      element(
        state === decision ? "li.chosen" : "li",
        {},
        element("span", {}, this.app.conclusion.states[state].label),
        bar(chances[state]),
        element("span.number", {}, percent(chances[state])),
      ),
    );
  }

  method() {
    const { base, inference, facts } = this.app;
    const reason = inference.approximation(this.app.conclusion);
    const verdict = reason ? "Approximate" : base.constraints.length ? "Rules alone" : "Exact";
    const read = base.inputs.filter(({ isRead }) => isRead);
    const known = read.filter((input) => facts.get(input)?.chances).length;
    return [
      element(verdict === "Exact" ? "b.badge" : "b.badge.warning", {}, verdict),
      reason ? ` because ${reason}.` : "",
      ` ${whole(known)} of ${counted(read.length, "fact")} known.`,
    ];
  }

  warnings() {
    const { base, inference, facts, logic } = this.app;
    const unread = [...facts].filter(([, { error }]) => error).map(([{ label }]) => label);
    const assumed = assumedInputs(this.app).map(({ label }) => label);
    const statements = counted(base.constraints.length, "prefer or require statement");
    const isBroken = ({ kind, node }) => kind === "require" && logic.truth(node) === false;
    return [
      unread.length &&
        `What was entered for ${listed(unread)} could not be read, and counts as unknown.`,
      assumed.length &&
        `The file states no probabilities for ${listed(assumed)}, so even chances are assumed.`,
      ...base.caveats,
      inference.isImpossible() &&
        "The rule file gives these facts no chance of occurring together.",
      base.constraints.some(isBroken) && "These facts break a requirement: see the rules below.",
      base.constraints.length &&
        `This page does not apply the file's ${statements} ` +
          "to its probabilities and reasons. The command mofn infer does.",
    ].filter(Boolean);
  }

  /** After the page has changed the reader's case: what is different, and a button to undo it. */
  wayBack() {
    const { base, typed, example } = this.app;
    if (!typed) return null;
    const changed = example ? [] : base.inputs.filter((input) => this.app.formerly(input));
    const onclick = () => {
      this.app.restart(typed);
      goTo("decision");
    };
    return element(
      "p.row.back",
      {},
      changed.length ? `Changed: ${listed(changed.map(({ label }) => label))}. ` : "",
      element("button.link", { onclick }, "Back to the case that you entered"),
    );
  }

  /** The row that the case came from, and whether the rules get it right. */
  rowNotice() {
    const { base, example, labelled } = this.app;
    if (!example) return null;
    const isEdited = base.inputs.some((input) => this.app.formerly(input));
    const label = example.value ?? base.table.quality?.classes[example.label];
    if (isEdited) {
      const onclick = () => {
        this.app.load(example);
        goTo("decision");
      };
      const was = label === undefined ? "" : ` It was labelled ${quoted(label)}.`;
      return element(
        "p.row",
        {},
        `Row ${example.row}, edited.${was} `,
        element("button.link", { onclick }, "Restore it"),
      );
    }
    if (label === undefined) return element("p.row", {}, `Row ${example.row} of the table.`);
    if (example.value !== undefined)
      return element("p.row", {}, `Row ${example.row} has the value ${label}.`);
    const isRight = this.app.decision(labelled) === example.label;
    const verdict = element("b", {}, `The rules get it ${isRight ? "right" : "wrong"}.`);
    return element(
      isRight ? "p.row" : "p.row.wrong",
      {},
      `Row ${example.row} is labelled ${quoted(label)}. `,
      verdict,
    );
  }
}
