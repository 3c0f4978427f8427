// Probabilities given the facts: within each profile, exact where that is cheap and else `layered`,
// and then mixed by how well each profile fits the facts. The tests hold these numbers to Python's.

const NEGLIGIBLE_PROFILE = 1e-16;

class Inference {
  /** `facts` maps inputs to what is known of them; `cone` lists the derived variables needed. */
  constructor(base, cone, facts, hard, mostSettings = Infinity) {
    Object.assign(this, { base, hard, mostSettings });
    this.answers = new Map(); // by variable, until the evidence changes
    this.runs = base.profiles.map(() => new Layered(base, cone, hard));
    this.bearing = [...base.inputsOf(cone).keys()].filter((input) => input.byProfile);
    this.logFits = new Map(); // for each input with evidence, how much it favours each profile
    this.evidence = new Map();
    for (const input of base.inputs) this.observe(input, facts.get(input)?.chances);
  }

  /** Evidence is a probability for each state, or nothing for unknown. */
  observe(input, evidence) {
    const given = evidence ?? input.prior;
    this.evidence.set(input, given);
    this.logFits.delete(input);
    this.cachedWeights = null;
    this.answers.clear();
    if (!input.byProfile) return this.runs.forEach((run) => run.set(input, given));
    // Evidence outweighs a prior that is declared as 0, and then favours no profile.
    const ratio = (within, state) =>
      input.prior[state] ? within[state] / input.prior[state] : Number(input.unseen[state]);
    const joints = input.byProfile.map((within) => given.map((q, i) => q * ratio(within, i)));
    joints.forEach((joint, k) => this.runs[k].set(input, sumOf(joint) ? normalised(joint) : given));
    if (evidence) this.logFits.set(input, joints.map(sumOf).map(Math.log));
  }

  /** The probability of each profile; null if every one of them rules the facts out. */
  weights() {
    if (this.cachedWeights) return this.cachedWeights;
    const logs = this.base.profiles.map(Math.log);
    for (const fits of this.logFits.values()) fits.forEach((fit, k) => (logs[k] += fit));
    return (this.cachedWeights = logs.some(Number.isFinite) ? softmax(logs) : null);
  }

  /** Whether the profiles matter, as they do until the inputs that the rules read are known. */
  needsProfiles() {
    return this.bearing.some((input) => !this.evidence.get(input).includes(1));
  }

  isImpossible() {
    return this.needsProfiles() && !this.weights();
  }

  /** The runs that count for a variable, brought up to date, each with its weight. */
  mixture(variable) {
    const weights = variable.gates && !this.needsProfiles() ? [1] : this.weights();
    const weighted = (weights ?? this.base.profiles).map((weight, k) => [this.runs[k], weight]);
    const kept = weighted.filter(([, weight]) => weight > NEGLIGIBLE_PROFILE);
    if (variable.gates) for (const [run] of kept) run.update();
    return kept;
  }

  /** The probability of each of a variable's states. */
  chances(variable) {
    if (!this.answers.has(variable)) {
      const forks = this.cheapForks(variable);
      const within = (run) =>
        forks ? this.exact(run, variable, forks) : run.chances[variable.index];
      this.answers.set(variable, mixed(this.mixture(variable).map(([run, w]) => [within(run), w])));
    }
    return this.answers.get(variable);
  }

  /** The forks below a variable, if the facts leave few enough of their settings open. */
  cheapForks({ cutsets }) {
    const { forks, limit } = cutsets?.[Number(this.hard)] ?? {};
    const isUncertain = (node) =>
      this.base.isOpen(node, this.evidence.get(this.base.variableOf[node]));
    const settings = ({ variable, classes, isGraded, feeders }) => {
      if (!variable.gates)
        return classes.filter((flags) => dot(flags, this.evidence.get(variable))).length;
      return isGraded || feeders.some(isUncertain) ? classes.length : 1;
    };
    const count = forks?.reduce((product, fork) => product * settings(fork), 1);
    return count > 1 && count <= Math.min(limit, this.mostSettings) ? forks : null;
  }

  /** This works on a copy of the run that has only what the variable needs. */
  exact(run, variable, forks) {
    const own = new Layered(this.base, this.base.cone([variable]), this.hard);
    for (const input of this.base.inputs) own.set(input, run.chances[input.index]);
    return own.conditioned(variable, forks);
  }

  /** The probability that a node is true or, if not `positive`, that it is false. */
  probability(node, positive = true) {
    const chances = this.chances(this.base.variableOf[node]);
    return sumOf(chances.filter((_, state) => this.base.holds(node, state) === positive));
  }

  /** Why a variable's numbers are not its true probabilities; null if they are. */
  approximation(variable) {
    if (this.cheapForks(variable)) return null;
    const cone = this.base.cone([variable]);
    return this.mixture(variable).reduce((why, [run]) => why ?? run.approximation(cone), null);
  }
}
