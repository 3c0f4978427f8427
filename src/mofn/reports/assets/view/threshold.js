// A slider that shows what another threshold would do on the table's rows.

class ThresholdControl {
  /** A cutoff is [threshold, true cases from there up, other cases], the highest first. */
  constructor({ cutoffs, own, words, atom }) {
    Object.assign(this, { cutoffs, own, words, atom });
    [, this.cases, this.others] = cutoffs.at(-1);
    this.slider = element("input", {
      type: "range",
      max: cutoffs.length - 1,
      value: cutoffs.length - 1 - (own ?? 0),
      ariaLabel: "Threshold",
      autocomplete: "off",
      oninput: () => this.refresh(),
    });
    this.effect = element("div", { role: "status" });
    this.chart = element("div", {});
    const controls = element("div", {}, this.slider, this.effect);
    this.element = element("div.threshold", {}, controls, this.chart);
    this.refresh();
  }

  refresh() {
    const { cutoffs, cases, others } = this;
    const place = cutoffs.length - 1 - this.slider.value;
    const [threshold, found, alarms] = cutoffs[place];
    const lines = [
      ["Sensitivity", `${whole(found)} of ${whole(cases)} found`, found / cases],
      [
        "Precision",
        `${whole(found)} of ${whole(found + alarms)} picked are right`,
        found / (found + alarms),
      ],
      [
        "Specificity",
        `${whole(others - alarms)} of ${whole(others)} others left alone`,
        1 - alarms / others,
      ],
    ];
    const from = `${quoted(this.words)} ${fromWords(threshold)}`;
    this.slider.ariaValueText = from;
    fill(
      this.effect,
      element("p", {}, element("b", {}, place === this.own ? "As the rules stand" : from)),
      sharesTable(
        ["figure", "share"],
        lines.map(([name, words, share]) => [[`${name} `, element("span.hint", {}, words)], share]),
      ),
      place === this.own || !threshold
        ? null
        : hint(
            "To adopt it, put this in the rule file: ",
            element("code", {}, `decide ${this.atom} at ${threshold}`),
          ),
    );
    const rates = ([, its, theirs]) => [theirs / others, its / cases];
    fill(this.chart, rocChart([[0, 0], ...cutoffs.map(rates)], rates(cutoffs[place])));
  }
}
