// Which unknown fact would tell most about a conclusion: their mutual information, as `mofn next`.

const MOST_SETTINGS_FOR_A_TRIAL = 256; // there is a trial for each state of each unknown input

/**
 * Gives {ranking, entropy, isComplete}. The ranking lists {input, gain, outcomes}, with the gain
 * in bits, and for each state that the input may be in, the conclusion's probabilities then.
 */
function* rankInputs(base, facts, conclusion, hard) {
  const cone = base.cone([conclusion]);
  const roles = base.inputsOf(cone);
  const trial = new Inference(base, cone, facts, hard, MOST_SETTINGS_FOR_A_TRIAL);
  const entropy = entropyOf(trial.chances(conclusion));
  const informs = (input) => roles.has(input) || (input.byProfile && trial.needsProfiles());
  const open = base.inputs.filter(
    (input) => informs(input) && facts.get(input)?.state === undefined,
  );
  const ranked = [];
  const found = () => ({
    ranking: largestFirst(ranked, ({ gain }) => gain),
    entropy,
    isComplete: ranked.length === open.length,
  });
  for (const input of largestFirst(open, (each) => roles.get(each)?.weight ?? 0)) {
    const outcomes = [];
    for (const [state, chance] of trial.chances(input).entries()) {
      if (!chance) continue;
      yield found();
      trial.observe(input, certainly(input, state));
      outcomes.push({ state, chance, chances: trial.chances(conclusion) });
    }
    trial.observe(input, facts.get(input)?.chances);
    ranked.push({ input, gain: mutualInformation(outcomes), outcomes });
  }
  return found();
}

function mutualInformation(outcomes) {
  const mean = (of) => sumOf(outcomes.map(({ chance, chances }) => chance * of(chances)));
  const overall = outcomes[0].chances.map((_, value) => mean((chances) => chances[value]));
  return Math.max(0, Number((entropyOf(overall) - mean(entropyOf)).toFixed(12)));
}

function entropyOf(chances) {
  return -sumOf(chances.map((chance) => (chance ? chance * Math.log2(chance) : 0)));
}
