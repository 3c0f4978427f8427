// Arithmetic on lists.

function sumOf(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

function dot(left, right) {
  return sumOf(left.map((number, i) => number * right[i]));
}

function normalised(numbers) {
  const total = sumOf(numbers);
  return numbers.map((number) => number / total);
}

/** The weighted mean of distributions, from pairs of one and its weight. */
function mixed(pairs) {
  const [[first]] = pairs;
  return normalised(first.map((_, i) => sumOf(pairs.map(([own, weight]) => weight * own[i]))));
}

function softmax(scores) {
  const top = Math.max(...scores);
  return normalised(scores.map((score) => Math.exp(score - top)));
}

/** The index of the first of the largest. */
function argmax(numbers) {
  return numbers.reduce((best, number, i) => (number > numbers[best] ? i : best), 0);
}

/** The distinct numbers, in order. */
function rising(numbers) {
  return [...new Set(numbers)].sort((a, b) => a - b);
}

/** A copy with the items whose key is largest first. Ties keep their order. */
function largestFirst(items, keyOf) {
  const keyed = Array.from(items, (item) => [item, keyOf(item)]);
  return keyed.sort((a, b) => (b[1] > a[1]) - (b[1] < a[1])).map(([item]) => item);
}
