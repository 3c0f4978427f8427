// The rules read hard: which states the facts leave possible, and the range of each count.

/** For each input, which of its states the facts allow. Priors play no part. */
function allowedBy(base, facts) {
  return base.inputs.map((input) =>
    (facts.get(input)?.chances ?? input.states.map(() => 1)).map(Boolean),
  );
}

/** The same, with some inputs put into a state. */
function allowedWith(allowed, settings) {
  const changed = [...allowed];
  for (const { input, state } of settings)
    changed[input.index] = certainly(input, state).map(Boolean);
  return changed;
}

class Logic {
  constructor(base, cone, allowed) {
    this.base = base;
    this.allowed = [...allowed]; // by the variable's index
    this.ranges = new Map(); // the least and the most excess, by gate
    for (const variable of cone) {
      const { competes, gates, index } = variable;
      for (const gate of gates) this.ranges.set(gate, this.excessRange(gate));
      this.allowed[index] = competes ? this.contenders(variable) : this.outcomes(variable);
    }
  }

  /** The one state that a variable can be in; null while it is open. */
  stateOf(variable) {
    const allowed = this.allowed[variable.index];
    const state = allowed.indexOf(true);
    return state === allowed.lastIndexOf(true) ? state : null;
  }

  /** Whether a node, or if not `positive` its negation, holds; null while that is open. */
  truth(node, positive = true) {
    const allowed = this.allowed[this.base.variableOf[node].index];
    if (this.base.isOpen(node, allowed)) return null;
    return this.base.holds(node, allowed.indexOf(true)) === positive;
  }

  /** The least and the most that a part of a gate can add. */
  addedBy({ variable, adds }) {
    let [low, high] = [Infinity, -Infinity];
    this.allowed[variable.index].forEach((isAllowed, state) => {
      if (isAllowed) [low, high] = [Math.min(low, adds[state]), Math.max(high, adds[state])];
    });
    return [low, high];
  }

  excessRange(gate) {
    const added = gate.parts.map((part) => this.addedBy(part));
    return [0, 1].map((end) => sumOf(added.map((range) => range[end])) - gate.m);
  }

  /** Whether a gate can be false and whether true, or which values an ordered output can have. */
  outcomes({ gates: [gate], hardSteps }) {
    const [low, high] = this.ranges.get(gate);
    if (gate.kind === "equal") return [low < 0 || high > 0, low <= 0 && high >= 0];
    return [-Infinity, ...hardSteps].map(
      (step, state) => Math.max(low, step) <= Math.min(high, (hardSteps[state] ?? Infinity) - 1),
    );
  }

  /** Whether a rule's count reaches what it needs, whatever comes of that; null while that is open. */
  isMet(gate) {
    const [low, high] = this.ranges.get(gate).map((excess) => excess - gate.shift);
    if (gate.kind === "equal") return this.truth(gate.node);
    return low < 0 && high >= 0 ? null : low >= 0;
  }

  scores(gate) {
    return this.ranges.get(gate).map((excess) => scoreOf(gate, excess));
  }

  /** A value is out if at its best it loses to another at its worst. The first wins a tie. */
  contenders(variable) {
    const scores = variable.gates.map((gate, state) =>
      this.scores(gate).map((score) => score + headStart(variable, state)),
    );
    const leader = argmax(scores.map(([worst]) => worst));
    const [bar] = scores[leader];
    return scores.map(([, best], i) => best > bar || (best === bar && i <= leader));
  }

  /** The other value of the same output that can score most. */
  strongestRival(gate) {
    const rivals = this.base.variableOf[gate.node].gates.filter((rival) => rival !== gate);
    const ruled = rivals.filter((rival) => !this.base.isRuleless(rival));
    return largestFirst(ruled, (rival) => this.scores(rival)[1])[0];
  }

  /** An input that an open variable waits for: follow the part that can move its count most. */
  awaitedBy(variable) {
    if (!variable.gates) return variable;
    const parts = variable.gates.flatMap((gate) => gate.parts);
    const spreads = parts.map((part) => this.addedBy(part)).map(([low, high]) => high - low);
    return this.awaitedBy(parts[argmax(spreads)].variable);
  }
}
