// Whether a changed case could be someone's. As in `mofn counterfactual`, two facts clash if the
// profiles make them far rarer together than independence would.

class Plausibility {
  constructor(base, facts, leastLift) {
    Object.assign(this, { base, leastLift });
    this.profiled = base.inputs.filter(({ byProfile }) => byProfile && leastLift);
    const states = this.profiled.map((input) => ({ input, state: facts.get(input)?.state }));
    this.known = states.filter(({ state }) => state !== undefined);
  }

  /** Whether no setting, as {input, state}, clashes with another or with a fact that stays. */
  allows(settings) {
    const own = settings.filter(({ input }) => input.byProfile);
    const staying = this.known.filter((fact) => !own.some(({ input }) => input === fact.input));
    return own.every((one) => ![...own, ...staying].some((other) => this.clash(one, other)));
  }

  /** Whether no state of any other input clashes with this one. */
  goesWithAll(input, state) {
    const clashes = (other) =>
      other.states.some((_, its) => this.clash({ input, state }, { input: other, state: its }));
    return !input.byProfile || !this.profiled.some(clashes);
  }

  clash(one, other) {
    if (one.input === other.input) return false;
    const within = ({ input, state }, k) => input.byProfile[k][state];
    const joint = sumOf(this.base.profiles.map((p, k) => p * within(one, k) * within(other, k)));
    return joint < this.leastLift * one.input.prior[one.state] * other.input.prior[other.state];
  }
}
