// Whether the unknown inputs could bring a conclusion into certain states, read hard.

const PARTS_FOR_A_PROOF = 300_000; // that may be added up before the page gives a proof up

class Prover {
  /** `required` lists nodes that must hold, and `isPossible` can rule out what is supposed. */
  constructor(base, conclusion, required = [], isPossible = () => true) {
    Object.assign(this, { base, conclusion, required, isPossible });
    this.cone = base.cone([conclusion, ...required.map((node) => base.variableOf[node])]);
    this.roles = base.inputsOf(this.cone);
    const gates = this.cone.flatMap((variable) => variable.gates);
    this.mostSteps = Math.ceil(PARTS_FOR_A_PROOF / sumOf(gates.map((g) => g.parts.length + 1)));
    this.gaveUp = false; // once it has, finding nothing proves nothing
  }

  /**
   * Suppositions, as {input, state}, that settle the conclusion in one of the `wanted` states;
   * null if none were found. `allowed` and `wanted` have a flag for each state.
   */
  suppose(allowed, wanted, steps = this.mostSteps) {
    this.stepsLeft = steps;
    return this.extend([], this.logicOf(allowed, []), wanted);
  }

  /** The same suppositions without those that counting shows to be needless. */
  fewest(allowed, wanted, supposed) {
    const without = (kept, one) => {
      const rest = kept.filter((other) => other !== one);
      return this.verdict(this.logicOf(allowed, rest), wanted) ? rest : kept;
    };
    return supposed.reduceRight(without, supposed);
  }

  /** Try each state of one open input after another, the most promising first. */
  extend(supposed, logic, wanted) {
    const verdict = this.verdict(logic, wanted);
    if (verdict !== null) return verdict ? supposed : null;
    const open = this.required.find((node) => logic.truth(node) === null);
    const input = logic.awaitedBy(this.base.variableOf[open] ?? this.conclusion);
    this.gaveUp ||= this.stepsLeft <= 0;
    if (this.stepsLeft <= 0) return null;
    const options = this.statesToTry(input, logic, supposed).map((state) => ({
      more: [...supposed, { input, state }],
      next: this.logicOf(logic.allowed, [{ input, state }]),
    }));
    this.stepsLeft -= options.length;
    for (const { more, next } of largestFirst(options, (it) => this.promise(it.next, wanted))) {
      const found = this.extend(more, next, wanted);
      if (found) return found;
    }
    return null;
  }

  /** The likeliest possible state of each kind that the rules can tell apart. */
  statesToTry(input, logic, supposed) {
    const { effects } = this.roles.get(input);
    const seen = new Set();
    return largestFirst(input.states.keys(), (state) => input.prior[state]).filter(
      (state) =>
        logic.allowed[input.index][state] &&
        !seen.has(effects[state]) &&
        this.isPossible([...supposed, { input, state }]) &&
        seen.add(effects[state]),
    );
  }

  logicOf(allowed, supposed) {
    return new Logic(this.base, this.cone, allowedWith(allowed, supposed));
  }

  /** True if the wanted states are certain, false if they are out of reach, and else null. */
  verdict(logic, wanted) {
    const outcomes = wanted.filter((_, state) => logic.allowed[this.conclusion.index][state]);
    const truths = this.required.map((node) => logic.truth(node));
    if (!outcomes.includes(true) || truths.includes(false)) return false;
    return outcomes.includes(false) || truths.includes(null) ? null : true;
  }

  /** How far the wanted states are ahead, in the middle of each count's range. */
  promise(logic, wanted) {
    const { gates, competes } = this.conclusion;
    if (!competes) return (wanted[0] ? -1 : 1) * sumOf(logic.ranges.get(gates[0]));
    const scores = gates.map((gate) => sumOf(logic.scores(gate)));
    const best = (side) => Math.max(...scores.filter((_, state) => wanted[state] === side));
    return best(true) - best(false);
  }
}
