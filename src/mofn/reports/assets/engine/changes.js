// The fewest changes to the known facts that give another decision, and of those the smallest.

const MOST_ANSWERS = 3;
const MOST_TRIES = 30_000;

/**
 * Gives a list of searches' results. The first is the answer of `mofn counterfactual`: it reads the
 * rules hard, and may assume unknown facts. An ordered conclusion is moved up and then down.
 */
function* adviceFor(question, decision) {
  const { base, conclusion, hard } = question;
  const { isOrdered, states } = conclusion;
  const hidden = base.cone([conclusion]).slice(0, -1);
  const isGraded = !hard && hidden.some(({ gates }) => gates.some((gate) => gate.confidence));
  const sides = isOrdered ? [1, -1] : [0];
  const results = [];

  function* searchFor(wanted, options) {
    const search = new ChangeSearch(question, wanted, options);
    for (const steps = search.run(); !steps.next().done;) yield [...results, search.found()];
    results.push(search.found());
    return search.found();
  }

  for (const side of sides) {
    const wanted = states.map((_, i) => (side ? Math.sign(i - decision) === side : i !== decision));
    if (!wanted.includes(true)) continue;
    let found = yield* searchFor(wanted, { mayAssume: true, isPlausible: true });
    const fewest = found.answers[0]?.moves.length;
    // The probabilities can tip with the unknown left unknown, or with a hidden rule still unmet.
    if (fewest === 0 || (isGraded && !fewest))
      found = yield* searchFor(wanted, { isPlausible: true });
    if (fewest === undefined && found.isComplete && !found.answers.length)
      yield* searchFor(wanted, { mayAssume: true });
  }
  return results;
}

class ChangeSearch {
  constructor({ base, facts, fixed, conclusion, hard }, wanted, { mayAssume, isPlausible }) {
    Object.assign(this, { base, facts, conclusion, wanted, mayAssume, isPlausible });
    this.trial = new Inference(base, base.cone([conclusion]), facts, hard);
    this.plausibility = new Plausibility(base, facts, isPlausible ? base.leastLift : 0);
    const required = base.constraints.filter(({ kind }) => kind === "require");
    const isPossible = (supposed) => this.plausibility.allows([...this.moves, ...supposed]);
    this.prover = new Prover(
      base,
      conclusion,
      required.map(({ node }) => node),
      isPossible,
    );
    this.choices = base.inputs // for each input that can change, its moves
      .filter((input) => !fixed.has(input) && this.canMove(input))
      .map((input) => this.usefulMoves(input))
      .filter((moves) => moves.length);
    this.moves = []; // those that are being tried
    this.answers = [];
    this.fallback = null; // the shortest answer so far, until one is proved best
    this.searched = 0; // every set of up to so many changes has been tried
  }

  /** Where unknown facts may be assumed, a fraction is one of them. */
  canMove(input) {
    const fact = this.facts.get(input);
    return this.mayAssume ? fact?.state !== undefined : Boolean(fact?.chances);
  }

  /** The smallest move for each effect on the rules, and larger ones where that may clash. */
  usefulMoves(input) {
    const fact = this.facts.get(input);
    const isHint = !this.mayAssume && input.byProfile && this.trial.needsProfiles();
    const effects = isHint ? [...input.states.keys()] : this.prover.roles.get(input)?.effects;
    const covered = new Set();
    const isNew = ({ state }) => {
      if (covered.has(effects?.[state])) return false;
      if (this.plausibility.goesWithAll(input, state)) covered.add(effects?.[state]);
      return true;
    };
    if (fact.state !== undefined) isNew(fact);
    else if (!effects) return [];
    return movesOf(input, fact).filter(isNew);
  }

  /** Each answer is {moves, assuming, chances}. None changes all the inputs of an earlier one. */
  found() {
    const { answers, fallback, searched, choices, prover, mayAssume, isPlausible } = this;
    return {
      answers: answers.length || !fallback ? [...answers] : [fallback],
      searched,
      isComplete: answers.length > 0 || (searched === choices.length && !prover.gaveUp),
      mayAssume,
      isPlausible,
    };
  }

  *run() {
    if (this.mayAssume && this.isHopeless()) {
      this.searched = this.choices.length;
      return;
    }
    const counts = countsOfSets(this.choices);
    for (let size = this.mayAssume ? 0 : 1; size <= this.choices.length; size++) {
      if (size === 2 && !this.answers.length) this.fallback = yield* this.climb();
      if (size > 1 && sumOf(counts.slice(0, size + 1)) > MOST_TRIES) return;
      yield* this.trySetsOf(size);
      this.searched = size;
      const fewest = this.answers[0]?.moves.length;
      if (this.answers.length === MOST_ANSWERS || fewest < size || fewest === 0) return;
    }
  }

  /** Whether the decision would stand even if all that may change were unknown. */
  isHopeless() {
    const kept = new Map(this.facts);
    for (const [{ input }] of this.choices) kept.delete(input);
    const logic = this.prover.logicOf(allowedBy(this.base, kept), []);
    return this.prover.verdict(logic, this.wanted) === false;
  }

  *trySetsOf(size) {
    const isNew = (moves) => !this.answers.some((answer) => covers(moves, answer));
    const working = [];
    for (const moves of setsOf(this.choices, size)) {
      const answer = isNew(moves) && this.attempt(moves);
      if (answer) working.push(answer);
      if (answer && !(this.fallback?.moves.length <= size)) this.fallback = answer;
      yield;
    }
    for (const answer of largestFirst(working, ({ moves }) => -sumOf(moves.map((m) => m.size))))
      if (isNew(answer.moves) && this.answers.length < MOST_ANSWERS) this.answers.push(answer);
  }

  /** Where there are too many sets to try: make the move that helps most, until it is enough. */
  *climb() {
    for (let moves = [], lead = this.lead([]); ;) {
      const before = moves;
      for (const move of this.choices.flat()) {
        if (before.some(({ input }) => input === move.input)) continue;
        const next = [...before, move];
        const its = this.plausibility.allows(next) ? this.lead(next) : -Infinity;
        if (its > lead) [moves, lead] = [next, its];
        yield;
      }
      const answer = moves === before ? null : this.attempt(moves);
      if (answer || moves === before) return answer;
    }
  }

  /** The answer with these moves, if they change the decision in a case that could exist. */
  attempt(moves) {
    const { prover, wanted } = this;
    const allowed = allowedWith(allowedBy(this.base, this.facts), moves);
    const logic = prover.logicOf(allowed, []);
    if (prover.required.some((node) => logic.truth(node) === false)) return null;
    if (this.mayAssume && prover.verdict(logic, wanted) === false) return null;
    if (!this.plausibility.allows(moves)) return null;
    this.moves = moves;
    const supposed = this.mayAssume ? prover.suppose(allowed, wanted) : [];
    if (!supposed) return null;
    // A graded rule may need more than the hard reading does.
    for (const assuming of new Set([prover.fewest(allowed, wanted, supposed), supposed])) {
      const chances = this.chancesAfter([...moves, ...assuming]);
      if (chances && wanted[decisionOf(this.conclusion, chances)])
        return { moves, assuming, chances };
    }
    return null;
  }

  chancesAfter(settings) {
    for (const { input, state } of settings) this.trial.observe(input, certainly(input, state));
    const chances = this.trial.isImpossible() ? null : this.trial.chances(this.conclusion);
    for (const { input } of settings) this.trial.observe(input, this.facts.get(input)?.chances);
    return chances;
  }

  /** The log-odds of the wanted states. */
  lead(moves) {
    const chances = this.chancesAfter(moves) ?? [];
    const total = (side) => sumOf(chances.filter((_, state) => this.wanted[state] === side));
    return Math.log(total(true)) - Math.log(total(false));
  }
}

function covers(moves, answer) {
  return answer.moves.every((earlier) => moves.some(({ input }) => input === earlier.input));
}

/** Every way to take one move from each of `size` inputs. */
function* setsOf(choices, size, from = 0) {
  if (!size) return yield [];
  for (let i = from; i <= choices.length - size; i++) {
    for (const rest of setsOf(choices, size - 1, i + 1)) {
      for (const move of choices[i]) yield [move, ...rest];
    }
  }
}

/** How many such sets there are of each size. */
function countsOfSets(choices) {
  const withOneMore = (counts, moves) =>
    [...counts, 0].map((count, size) => count + (counts[size - 1] ?? 0) * moves.length);
  return choices.reduce(withOneMore, [1]);
}
