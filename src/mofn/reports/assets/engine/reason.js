// Why a conclusion is in a state: which facts settle that, and how hard each one pulls.

const MOST_INTERACTING = 100; // with more inputs, each one's pull is what it adds alone

/**
 * The inputs whose facts force a conclusion into a state, none of which can be left out, as
 * `mofn why` gives them. Gives {inputs, isComplete}; `inputs` is null if they do not force it.
 */
function* sufficientFacts(base, facts, conclusion, state) {
  const prover = new Prover(base, conclusion);
  const { roles } = prover;
  const others = conclusion.states.map((_, other) => other !== state);
  const kept = new Map([...facts].filter(([input, { chances }]) => chances && roles.has(input)));
  let isMinimal;

  function isForced(steps) {
    prover.gaveUp = false;
    const exception = prover.suppose(allowedBy(base, kept), others, steps);
    if (!exception && prover.gaveUp) isMinimal = false;
    return !exception && !prover.gaveUp;
  }

  if (!isForced()) return { inputs: null, isComplete: isMinimal !== false };
  const found = (isComplete) => ({ inputs: base.inputs.filter((i) => kept.has(i)), isComplete });
  for (const steps of [0, prover.mostSteps]) {
    // Counting alone drops most facts. Dropping the lightest first leaves a short reason.
    isMinimal = true;
    for (const [input, fact] of largestFirst(kept, ([each]) => -roles.get(each).weight)) {
      yield found(false);
      kept.delete(input);
      if (!isForced(steps)) kept.set(input, fact);
    }
  }
  return found(isMinimal);
}

/**
 * For each known input, as {input, pull}: how far it puts one state of a conclusion ahead of a
 * rival, compared with its prior. The strongest come first, as the reasons of `mofn decide` do.
 */
function pullsOf(base, facts, conclusion, [state, rival]) {
  const cone = base.cone([conclusion]);
  const roles = base.inputsOf(cone);
  const inputs = base.inputs.filter((input) => roles.has(input));
  const known = inputs.filter((input) => facts.get(input)?.chances);
  const run = new Layered(base, cone.slice(0, -1), false);
  const enter = (input, isKnown) =>
    run.set(input, (isKnown && facts.get(input)?.chances) || input.prior);

  function margin() {
    run.update();
    const { gates, competes } = conclusion;
    if (!competes) return Math.sign(state - rival) * run.meanExcess(gates[0]);
    return sumOf(
      [state, rival].map(
        (i, side) => (side ? -1 : 1) * gates[i].confidence * run.meanExcess(gates[i]),
      ),
    );
  }

  /** What each input adds to the margin, with all the others known or with none of them. */
  function gains(areKnown) {
    for (const input of inputs) enter(input, areKnown);
    const before = margin();
    return known.map((input) => {
      enter(input, !areKnown);
      const change = margin() - before;
      enter(input, areKnown);
      return areKnown ? -change : change;
    });
  }

  const first = gains(false);
  const last = inputs.length > MOST_INTERACTING ? first : gains(true);
  const pulls = known.map((input, i) => ({ input, pull: +((last[i] + first[i]) / 2).toFixed(9) }));
  return largestFirst(pulls, ({ pull }) => Math.abs(pull));
}

/** The unknown inputs on which a conclusion rests, and for which the file states no prior. */
function assumedInputs({ base, facts, conclusion, inference }) {
  if (base.inputs.every((input) => input.hasPrior || facts.get(input)?.chances)) return [];
  const isOpen = (node) => base.isOpen(node, inference.chances(base.variableOf[node]));
  const reached = new Set(conclusion.nodes.some(isOpen) ? [conclusion] : []);
  for (const { gates = [] } of reached)
    for (const node of gates.flatMap(({ sources }) => sources).filter(isOpen))
      reached.add(base.variableOf[node]);
  return base.inputs.filter((it) => reached.has(it) && !it.hasPrior && !facts.get(it)?.chances);
}
