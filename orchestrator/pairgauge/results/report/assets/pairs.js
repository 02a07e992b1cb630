// Any pair's distance, interval and answers.

const ARRAY_TYPES = { held: Uint32Array, answered: Uint32Array, ratings: Float32Array };
const MOST_DIFFERENT_RATINGS = 40;

const hundredths = (value) => (value / 100).toFixed(2);
const pair = [];
const pairArrays = Promise.all(
  Object.entries(data.pairs).map(async ([name, packed]) => {
    return [name, new (ARRAY_TYPES[name] ?? Int8Array)(await unpack(packed))];
  }),
).then(Object.fromEntries);

// The first place in an ascending array whose value is at least this one.
function firstFrom(ascending, value) {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Null for a pair that the page does not hold. Pairs are numbered in SciPy's condensed order.
async function lookUp(one, other) {
  const { held, distance, below, above, answered, ratings } = await pairArrays;
  const [a, b] = [Math.min(one, other), Math.max(one, other)];
  const number = (a * (2 * items.length - a - 3)) / 2 + b - 1;
  const at = held ? firstFrom(held, number) : number;
  if (held && held[at] !== number) return null;
  return {
    distance: distance[at],
    low: distance[at] - below[at],
    high: distance[at] + above[at],
    ratings: ratings?.subarray(firstFrom(answered, number), firstFrom(answered, number + 1)),
  };
}

function answersInWords(ratings) {
  if (!ratings.length) return "The fit has no answer on this pair, so the figure is inferred.";
  const counts = new Map();
  for (const rating of ratings) {
    const word = data.ofRecords ? (rating < 0.5 ? "same" : "different") : +rating.toFixed(3);
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const many = `${ratings.length.toLocaleString("en")} answer${ratings.length > 1 ? "s" : ""}`;
  const words = [...counts].map(([word, count]) => (count > 1 ? `${word} (×${count})` : word));
  if (words.length <= MOST_DIFFERENT_RATINGS) return `${many}: ${words.join(", ")}.`;
  return `${many}, from ${words[0]} to ${words.at(-1)}. answers.csv lists them.`;
}

async function verdict(a, b) {
  const line = (...parts) => element("p", {}, ...parts);
  if (a === b) return [line("An item's distance from itself is 0.")];
  const found = await lookUp(a, b);
  if (!found) return [line("The fit has no answer on this pair. With so many items the page omits it, and pairgauge.read_results(folder).between gives it.")];
  const [figure, meaning] = data.ofRecords
    ? [`${100 - found.distance}%`, "chance that they are the same, by the model"]
    : [hundredths(found.distance), `90% interval ${hundredths(found.low)} to ${hundredths(found.high)}`];
  const lines = [line(element("b", {}, figure), " ", meaning)];
  if (found.ratings) lines.push(line(answersInWords(found.ratings)));
  if (items[a].unrated || items[b].unrated) lines.push(line("One of them is in no answer: this is a guess."));
  return lines;
}

async function showPair() {
  const [a, b] = pair;
  const lines = a === undefined || b === undefined ? [] : await verdict(a, b);
  if (a !== pair[0] || b !== pair[1]) return;
  const cards = [a, b].filter((at) => at !== undefined).map(card);
  find("#verdict").replaceChildren(...lines, ...cards);
  dispatchEvent(new Event("pair"));
}

const pairPickers = ["#first", "#second"].map((selector, side) =>
  picker(find(selector), (at) => {
    pair[side] = at;
    showPair();
  }),
);

function choosePair(...chosen) {
  chosen.forEach((at, side) => pairPickers[side]((pair[side] = at)));
  return showPair();
}
