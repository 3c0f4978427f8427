// Why the decision came out so: the facts for it and against it, and those that settle it.

const MOST_PULLS = 5; // on each side, before the rest are folded away
const MOST_FACTS_IN_A_REASON = 12;

class WhyPanel {
  constructor(app) {
    this.app = app;
    this.reason = new Background(byId("reason"), (found) => this.settledBy(found));
  }

  refresh() {
    const { base, facts, conclusion } = this.app;
    if (!this.app.known().length) {
      this.reason.finish(hint("Enter what you know of a case, and the reasons appear here."));
      return fill(byId("pulls"));
    }
    const decision = this.app.decision();
    this.reason.run(sufficientFacts(base, facts, conclusion, decision));
    const { isOrdered, states } = conclusion;
    const chances = this.app.inference.chances(conclusion);
    const sides = isOrdered ? [1, 0] : [decision, argmax(chances.with(decision, -1))];
    const pulls = pullsOf(base, facts, conclusion, sides);
    const [own, rival] = sides.map((state) => quoted(states[state].label));
    const over = states.length > 2 ? `, over ${rival}` : "";
    const titles = isOrdered ? ["Raises it", "Lowers it"] : [`For ${own}${over}`, "Against"];
    fill(
      byId("pulls"),
      titles.map((title, i) =>
        this.side(
          title,
          pulls.filter(({ pull }) => (i ? -pull : pull) > 0),
          pulls,
        ),
      ),
    );
  }

  side(title, own, [strongest]) {
    if (!own.length) return null;
    const lines = own.map((each) => this.line(each, strongest));
    return element(
      own[0].pull > 0 ? "div.for" : "div.against",
      {},
      element("h4", {}, title),
      firstFew(lines, MOST_PULLS, (some) => element("ul.pulls", {}, some)),
    );
  }

  line({ input, pull }, strongest) {
    const words = factWords(input, this.app.facts.get(input));
    return element(
      "li",
      { dataset: { input: input.name, pull } },
      element("span", {}, words, " ", element("span.hint", {}, this.points(input, pull))),
      bar(Math.abs(pull / strongest.pull)),
    );
  }

  /** What the input scores, if one count decides. Where it shares a member, that is its pull. */
  points(input, pull) {
    const { base, facts, conclusion } = this.app;
    const card = base.scorecards?.find(({ node }) => base.variableOf[node] === conclusion);
    if (card?.columns.length !== 1) return "";
    const sources = card.items.map(({ node }) => base.variableOf[node]);
    if (base.inputsOf(base.cone(sources)).has(input)) {
      const points = Math.abs(pull) / (conclusion.competes ? card.columns[0].slope : 1);
      const ruled = conclusion.competes ? conclusion.gates.findIndex((it) => it.confidence) : 1;
      const isFor = conclusion.isOrdered || this.app.decision() === ruled;
      const side = pull > 0 === isFor ? "above" : "below";
      return input.hasPrior ? `(${points.toFixed(1)} points ${side} average)` : "";
    }
    const { rows, rowOfState } = card.items[sources.indexOf(input)];
    const points = rowOfState.map((row) => rows[row].points[0]);
    const [own, mean] = [facts.get(input).chances, input.prior].map((p) => dot(p, points));
    const average = input.hasPrior ? `, average ${mean.toFixed(1)}` : "";
    return `(${counted(Number(own.toFixed(1)), "point")}${average})`;
  }

  settledBy({ inputs, isComplete }) {
    if (!inputs) return element("p", {}, this.unsettled(isComplete));
    if (!inputs.length) return element("p", {}, "No facts could give another decision.");
    const these = inputs.length > 1 ? "These facts alone settle" : "This fact alone settles";
    const chips = inputs.map((input) =>
      element(
        "li",
        { dataset: { input: input.name } },
        factWords(input, this.app.facts.get(input)),
      ),
    );
    return [
      element("p", {}, `${these} it, as strict logic:`),
      firstFew(chips, MOST_FACTS_IN_A_REASON, (some) => element("ul.chips", {}, some)),
      isComplete ? null : hint("Fewer may be enough: mofn why searches further than this page."),
    ];
  }

  unsettled(isComplete) {
    const { conclusion, logic } = this.app;
    const strict = logic.stateOf(conclusion);
    if (strict !== null) {
      const label = (state) => quoted(conclusion.states[state].label);
      return (
        `A close call. As strict logic the rules give ${label(strict)}. Allowing for how ` +
        `narrowly they are met or missed gives ${label(this.app.decision())}.`
      );
    }
    if (isComplete) return "It is not settled: the unknown facts could still change it.";
    return "This page cannot tell whether the unknown facts could still change it; mofn why can.";
  }
}
