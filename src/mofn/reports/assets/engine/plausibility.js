// Whether a changed case could be someone's, by the profiles.

class Plausibility {
  constructor(base, facts) {
    Object.assign(this, { base, facts });
    this.trial = new Inference(base, [], facts, false);
  }

  /** Whether no setting, as {input, state}, is made far rarer by the rest of the case. */
  allows(settings) {
    const profiled = settings.filter(({ input }) => input.byProfile);
    const enter = ({ input, state }) => this.trial.observe(input, certainly(input, state));
    profiled.forEach(enter);
    const isAllowed = profiled.every(({ input, state }) => {
      this.trial.observe(input, undefined);
      const chance = this.trial.chances(input)[state];
      enter({ input, state });
      return chance >= 0.2 * input.prior[state];
    });
    for (const { input } of profiled) this.trial.observe(input, this.facts.get(input)?.chances);
    return isAllowed;
  }
}
