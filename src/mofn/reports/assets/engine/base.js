// A rule base, as description.py hands it over.
//
// Every atom and every nested formula is a numbered *node*. A *gate* works a node out from others:
// it adds up their weights, and its *excess* is that count less the count that it needs.
// A *variable* is in exactly one of its *states*: it is an input, an output, or any other gate,
// whose states are no and yes. An ordered output has one gate, whose excess must reach each of
// its `steps` for a higher state.

class Base {
  constructor(model) {
    Object.assign(this, model);
    this.gateOf = new Map(this.gates.map((gate) => [gate.node, gate]));
    this.variableOf = [];
    this.spanOf = [];
    for (const variable of [...this.inputs, ...this.outputs]) this.add(variable);
    for (const { node } of this.gates) if (!this.variableOf[node]) this.add(this.yesOrNo(node));
    for (const { node, of, span } of this.comparisons)
      [this.variableOf[node], this.spanOf[node]] = [this.variableOf[of], span];
    this.variables = [...new Set(this.variableOf)]; // each after those that it reads
    this.variables.forEach((variable, index) => (variable.index = index));
    for (const gate of this.gates) gate.parts = this.partsOf(gate);
    this.derived = this.variables.slice(this.inputs.length);
    for (const variable of this.derived) {
      const gates = variable.nodes.map((node) => this.gateOf.get(node));
      variable.competes = gates[0].kind === "score";
      variable.gates = variable.competes ? gates : [gates[0]];
      variable.steps = gates.map(({ m }) => m - gates[0].m);
      variable.thresholds = this.decisions.filter(({ node }) => node === gates[0].node);
      const shifts = variable.thresholds[0]?.shifts;
      variable.hardSteps = variable.steps.map((step, i) => step + (shifts?.[i] ?? 0));
      for (const gate of variable.gates) gate.shift = this.shiftOf(gate, variable);
      const parts = variable.gates.flatMap((gate) => gate.parts);
      variable.reads = [...new Set(parts.map((part) => part.variable))];
    }
    for (const [node, cutsets] of this.cutsets) {
      this.variableOf[node].cutsets = cutsets; // graded, and read hard
      for (const fork of cutsets.flatMap(({ forks }) => forks))
        fork.variable = this.variableOf[fork.node];
    }
    this.conclusions = this.conclusions.map((node) => this.variableOf[node]);
  }

  add(variable) {
    variable.nodes.forEach((node, i) => {
      [this.variableOf[node], this.spanOf[node]] = [variable, variable.spans[i]];
    });
  }

  /** How far a threshold moves the count from which a gate decides, if it has no rival rule. */
  shiftOf(gate, variable) {
    if (!variable.competes) return variable.hardSteps[0];
    if (!variable.thresholds.length || this.isRuleless(gate) || this.competes(gate)) return 0;
    const own = variable.gates.indexOf(gate);
    const scoreToBeat = headStart(variable, 1 - own) - headStart(variable, own);
    return Math.floor(scoreToBeat / gate.confidence + 0.5);
  }

  yesOrNo(node) {
    const name = this.atoms[node]?.key ?? "a part of a rule";
    const states = [{ label: "no" }, { label: "yes" }];
    return { name, label: name, nodes: [node], states, spans: [[1, 1]] };
  }

  /** For each variable that a gate reads, what each of its states adds to the count. */
  partsOf({ sources, weights }) {
    const parts = new Map();
    sources.forEach((node, i) => {
      const variable = this.variableOf[node];
      if (!parts.has(variable))
        parts.set(variable, { variable, adds: variable.states.map(() => 0) });
      const { adds } = parts.get(variable);
      adds.forEach((_, state) => (adds[state] += this.holds(node, state) ? weights[i] : 0));
    });
    return [...parts.values()];
  }

  /** Whether a node is true when its variable is in this state. */
  holds(node, state) {
    const [first, last] = this.spanOf[node];
    return first <= state && state <= last;
  }

  /** Whether a node may be true and may be false, given the chances of its variable's states. */
  isOpen(node, chances) {
    const can = (truth) => chances.some((p, state) => p && this.holds(node, state) === truth);
    return can(true) && can(false);
  }

  /** The derived variables that these need, themselves included, in the order to work them out. */
  cone(variables) {
    const needed = new Set(variables);
    for (const variable of needed) variable.reads?.forEach((source) => needed.add(source));
    return this.derived.filter((variable) => needed.has(variable));
  }

  /**
   * What each input is to the gates of a cone: its `weight` in all of them, and for each state an
   * `effect`, which is equal where the gates cannot tell two states apart.
   */
  inputsOf(cone) {
    const roles = new Map();
    const parts = cone.flatMap(({ gates }) => gates).flatMap((gate) => gate.parts);
    for (const { variable, adds } of parts.filter((part) => !part.variable.gates)) {
      const { weight = 0, effects = [] } = roles.get(variable) ?? {};
      roles.set(variable, {
        weight: weight + Math.max(...adds) - Math.min(...adds),
        effects: adds.map((added, state) => `${effects[state] ?? ""} ${added}`),
      });
    }
    return roles;
  }

  /** A gate as a person reads it: the `members`, heaviest first, and the count that it `needs`. */
  bodyOf({ members, needs, shift = 0 }) {
    const named = members.map(([node, positive, weight]) => ({ node, positive, weight }));
    return { members: largestFirst(named, ({ weight }) => weight), needs: needs + shift };
  }

  /** Whether a gate is a value of an output that has no rule, and so scores 0. */
  isRuleless(gate) {
    return gate.kind === "score" && !gate.confidence;
  }

  /** Whether a gate must outscore other rules, so that reaching its own count decides nothing. */
  competes(gate) {
    const { competes, gates } = this.variableOf[gate.node];
    return competes && gates.some((other) => other !== gate && !this.isRuleless(other));
  }
}

/** What a value of an output competes with, and for another graded rule its log-odds. */
function scoreOf(gate, excess) {
  return gate.confidence * (excess + 0.5);
}

/** The distribution in which a variable is certainly in this state. */
function certainly(variable, state) {
  return variable.states.map((_, other) => Number(other === state));
}
