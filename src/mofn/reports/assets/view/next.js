// Which unknown fact to ask for next, and how far its answer could move the decision.

const MOST_QUESTIONS = 3;

class NextPanel {
  constructor(app) {
    this.app = app;
    this.background = new Background(byId("next"), (found) => this.show(found));
  }

  refresh() {
    const { base, facts, conclusion, hard } = this.app;
    this.background.run(rankInputs(base, facts, conclusion, hard));
  }

  show({ ranking, isComplete }) {
    const telling = ranking.filter(({ gain }) => gain > 0).slice(0, MOST_QUESTIONS);
    const list = telling.length
      ? element(
          "ul.options",
          {},
          telling.map((each) => this.question(each)),
        )
      : null;
    if (isComplete) return list ?? element("p", {}, "Nothing: no further fact would move it.");
    return [
      list,
      hint("This page had no time to weigh every unknown fact: mofn next goes further."),
    ];
  }

  question({ input, gain, outcomes }) {
    const ask = { onclick: () => this.app.inputs.focus(input), ariaLabel: `Enter ${input.label}` };
    return element(
      "li",
      { dataset: { input: input.name, gain } },
      element("div", {}, element("b", {}, input.label), hint(this.effect(outcomes))),
      element("button", ask, "Enter"),
    );
  }

  effect(outcomes) {
    const { numbers, states } = this.app.conclusion;
    const decision = this.app.decision();
    const then = outcomes.map(({ chances }) =>
      numbers ? dot(chances, numbers) : chances[decision],
    );
    const ends = [Math.min(...then), Math.max(...then)];
    if (numbers) return `could make the mean ${span(ends.map((end) => rounded(end, numbers)))}`;
    const chances = span(ends.map((chance) => percent(chance, 0)));
    return `could leave ${quoted(states[decision].label)} ${chances} likely`;
  }
}
