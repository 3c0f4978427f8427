// mofn's `layered` method within one profile: each gate takes what it reads for independent.

class Layered {
  /** `cone` lists the derived variables to work out. */
  constructor(base, cone, hard) {
    Object.assign(this, { base, cone, hard });
    this.chances = []; // the probability of each state, by the variable's index
    this.changed = new Set();
    this.excesses = new Map(); // the distribution of the excess, by gate
  }

  set(variable, chances) {
    if (this.chances[variable.index]?.every((chance, state) => chance === chances[state])) return;
    this.chances[variable.index] = chances;
    this.changed.add(variable);
  }

  /** Work out again what a change has reached. */
  update() {
    if (!this.changed.size && this.excesses.size) return;
    const isStale = (gate) =>
      !this.excesses.has(gate) || gate.parts.some(({ variable }) => this.changed.has(variable));
    for (const variable of this.cone) {
      const { competes, gates } = variable;
      const stale = gates.filter(isStale);
      if (!stale.length) continue;
      for (const gate of stale) this.excesses.set(gate, this.excess(gate));
      this.set(variable, competes ? this.winners(variable) : this.firing(variable));
    }
    this.changed.clear();
  }

  /**
   * A variable's true probabilities: the mean over each class of each of these forks, which are
   * the variables that reach it in two ways, each after those that it reads.
   */
  conditioned(variable, [fork, ...rest]) {
    if (!fork || fork.variable.gates) this.update();
    if (!fork) return this.chances[variable.index];
    const whole = this.chances[fork.variable.index];
    const parts = fork.classes.map((flags) => whole.map((chance, state) => chance * flags[state]));
    const cases = parts.filter(sumOf).map((part) => {
      this.set(fork.variable, normalised(part));
      return [this.conditioned(variable, rest), sumOf(part)];
    });
    this.set(fork.variable, whole);
    return mixed(cases);
  }

  /** The distribution of a gate's excess. */
  excess(gate) {
    let start = -gate.m;
    const terms = [];
    for (const { variable, adds } of gate.parts) {
      const chances = this.chances[variable.index];
      const state = chances.findIndex((chance) => chance > 0);
      if (state === chances.findLastIndex((chance) => chance > 0)) {
        start += adds[state];
        continue;
      }
      const term = new Map();
      chances.forEach(
        (chance, i) => chance && term.set(adds[i], (term.get(adds[i]) ?? 0) + chance),
      );
      terms.push([...term]);
    }
    return convolve(start, terms);
  }

  meanExcess({ parts, m }) {
    const mean = ({ variable, adds }) => dot(this.chances[variable.index], adds);
    return sumOf(parts.map(mean)) - m;
  }

  /** The probabilities of no and yes, or of an ordered output's values. */
  firing({ gates: [gate], steps, hardSteps, states }) {
    const { values, chances } = this.excesses.get(gate);
    const shares = states.map(() => 0);
    values.forEach((excess, i) => {
      const odds = (this.hard ? hardSteps : steps).map((step) => this.logOdds(gate, excess - step));
      [Infinity, ...odds].forEach((own, state) => {
        shares[state] += chances[i] * between(own, odds[state] ?? -Infinity);
      });
    });
    return normalised(shares);
  }

  logOdds(gate, excess) {
    const isMet = gate.kind === "equal" ? excess === 0 : excess >= 0;
    const isGraded = gate.confidence > 0 && !this.hard && (isMet || gate.kind === "graded");
    if (isGraded) return scoreOf(gate, excess);
    return isMet ? Infinity : -Infinity;
  }

  winners(variable) {
    const scores = variable.gates.map((gate, state) => {
      const start = this.hard ? headStart(variable, state) : 0;
      const { values, chances } = this.excesses.get(gate);
      return { values: values.map((excess) => start + scoreOf(gate, excess)), chances };
    });
    return compete(scores, this.hard);
  }

  /** Why the numbers of these variables are not their true probabilities; null if they are. */
  approximation(cone) {
    const { variableOf, variables } = this.base;
    const ancestors = new Map(); // for each variable, a bit for each of its uncertain ancestors
    for (const variable of cone) {
      let reached = 0n;
      for (const gate of variable.gates) {
        if (this.excesses.get(gate).rounded) return "a count with very many values was rounded";
        const open = gate.sources.filter((node) =>
          this.base.isOpen(node, this.chances[variableOf[node].index]),
        );
        for (const source of new Set(open.map((node) => variableOf[node]))) {
          const its = (ancestors.get(source) ?? 0n) | (1n << BigInt(source.index));
          if (reached & its) {
            const shared = variables[(reached & its).toString(2).length - 1];
            return `${shared.label} is uncertain and reaches ${variable.label} in two ways`;
          }
          reached |= its;
        }
      }
      ancestors.set(variable, reached);
    }
    return null;
  }
}

/** sigmoid(high) - sigmoid(low), as a product: a subtraction would lose a tiny chance. */
function between(high, low) {
  if (high <= low) return 0;
  return -Math.expm1(low - high) / (1 + Math.exp(-high)) / (1 + Math.exp(low));
}
