// The ways in which one known fact can change, sized as `mofn counterfactual` sizes them.

/** The moves as {input, state, text, size}, the smallest first, and of those the likeliest. */
function movesOf(input, fact) {
  const states = [...input.states.keys()].filter(
    (state) => state !== fact.state && !isMissingState(input, state),
  );
  const likeliest = largestFirst(states, (state) => input.prior[state]);
  const moves = likeliest.map((state) => ({ input, state, ...destination(input, fact, state) }));
  const valid = moves.filter(({ text }) => !isOutOfRange(input, Number(text)));
  return largestFirst(valid, ({ size }) => -size);
}

function destination(input, fact, state) {
  const { text } = input.states[state];
  const recorded = input.states.length - input.hasMissing;
  if (input.isOrdered && fact.state < recorded)
    return { text, size: Math.abs(state - fact.state) / recorded };
  if (!input.cuts || fact.state === undefined || isMissingState(input, fact.state))
    return { text, size: text === "*" ? 2 : 1 };
  const cuts = input.cuts.map(({ at }) => at);
  const now = fact.number ?? nearestIn(input, fact.state, fact.state > 0, cuts);
  const [isUp, numbers] = [state > fact.state, [Number(now.toPrecision(6)), ...cuts]];
  let number = nearestIn(input, state, isUp, numbers);
  while (input.codes.includes(number)) number = justBeyond(number, isUp ? 1 : -1, numbers);
  const span = Math.max(0, now, ...cuts) - Math.min(0, now, ...cuts);
  const size = span ? Math.min(Math.abs(number - now) / span, 2) : 1;
  return { text: stateOfNumber(input, number) === state ? String(number) : text, size };
}

/** The number at the lower end of a state's interval, or else at its upper end. */
function nearestIn({ cuts }, state, isLower, numbers) {
  const { at, isStrict } = cuts[isLower ? state - 1 : state];
  if (isLower !== isStrict) return at;
  if (isLower) return Math.min(justBeyond(at, 1, numbers), cuts[state]?.at ?? Infinity);
  return Math.max(justBeyond(at, -1, numbers), cuts[state - 1]?.at ?? -Infinity);
}

/** Further by 1 among whole numbers, and otherwise by one digit finer than the finest of them. */
function justBeyond(cut, direction, numbers) {
  const finest = Math.max(...numbers.map(decimalsOf));
  const digits = Math.min(finest && finest + 1, 100);
  return Number((cut + direction * 10 ** -digits).toFixed(digits));
}

function decimalsOf(number) {
  const [digits, exponent] = number.toExponential().split("e");
  return Math.max(0, (digits.split(".")[1] ?? "").length - exponent);
}
