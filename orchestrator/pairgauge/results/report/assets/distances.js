// Ties the map, the neighbours, the heat map and the lists together.

const neighboursOf = new Map(data.mapped.map((at, row) => [at, data.neighbours[row]]));
const map = new ItemMap(find("canvas"), data.views[find(".views button").value], choose);
const heat = find(".heat");
let chosen;

function neighbourRow([at, distance, chance]) {
  const [name, figure] = [chip(at), hundredths(distance)].map((content) =>
    element("button", { className: "plain" }, content),
  );
  name.dataset.item = at;
  figure.dataset.pair = `${chosen} ${at}`;
  figure.title = "Show this pair";
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--share", `${chance}%`);
  const warning = items[at].unrated ? [" ", element("mark", {}, "in no answer")] : [];
  const cells = [[name, ...warning], [figure], [`${chance}%`, bar]];
  return element("tr", {}, ...cells.map((content) => element("td", {}, ...content)));
}

function choose(at) {
  chosen = at;
  const near = neighboursOf.get(at) ?? [];
  const cluster = data.colours.length > 2 && data.clusters[at];
  map.mark(at, near.map(([other]) => other));
  find("#chosen").replaceChildren(card(at), cluster ? element("p", {}, `In cluster ${cluster}.`) : "");
  find("#nearest").hidden = !near.length;
  // The rows are replaced, so the focus goes to the same place among the new ones.
  const focused = findAll("#nearest button").indexOf(document.activeElement);
  find("#nearest tbody").replaceChildren(...near.map(neighbourRow));
  findAll("#nearest button")[focused]?.focus();
}

function goTo(selector) {
  find(selector).closest("section").scrollIntoView();
  find(selector).focus();
}

async function download(name) {
  const file = new Blob([await unpack(data.figures[name])], { type: "image/svg+xml" });
  element("a", { href: URL.createObjectURL(file), download: name }).click();
}

function showView(button) {
  findAll(".views button").forEach((other) => other.setAttribute("aria-pressed", other === button));
  findAll("[data-view]").forEach((caption) => (caption.hidden = caption.dataset.view !== button.value));
  map.show(data.views[button.value]);
}

function pairAt({ clientX, clientY }) {
  const { left, top, width } = heat.getBoundingClientRect();
  return [clientY - top, clientX - left].map((offset) => itemInRow((offset / width) * data.order.length));
}

function itemInRow(row) {
  return data.order[clamp(Math.floor(row), 0, data.order.length - 1)];
}

picker(find("#finder"), choose, (matches) => map.pickOut(matches));

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { item, pair, figure } = button.dataset;
  if (item) {
    const isElsewhere = !button.closest("#map");
    choose(Number(item));
    if (isElsewhere) goTo("#chosen");
  } else if (pair) {
    await choosePair(...pair.split(" ").map(Number));
    goTo("#verdict");
  } else if (figure) download(figure);
  else if (button.closest(".views")) showView(button);
  else if (button.closest(".zoom")) map.zoomBy(Number(button.value));
});

heat.addEventListener("click", (event) => choosePair(...pairAt(event)));

heat.addEventListener("pointermove", async (event) => {
  const [a, b] = pairAt(event);
  const found = a !== b && (await lookUp(a, b));
  const names = `${items[a].name} and ${items[b].name}`;
  find(".key output").textContent = found ? `${hundredths(found.distance)}: ${names}` : names;
});

heat.addEventListener("keydown", (event) => {
  if (!ARROWS[event.key] || event.altKey) return;
  event.preventDefault();
  const [right, down] = ARROWS[event.key];
  const [row, column] = [0, 1].map((side) => Math.max(data.order.indexOf(pair[side]), 0));
  choosePair(itemInRow(row + down), itemInRow(column + right));
});

addEventListener("pair", () => {
  const [cursor, rows] = [heat.querySelector("b"), [0, 1].map((side) => data.order.indexOf(pair[side]))];
  cursor.hidden = rows.includes(-1);
  [cursor.style.top, cursor.style.left] = rows.map((row) => `${(100 * (row + 0.5)) / data.order.length}%`);
});

choose(data.mapped.find((at) => !items[at].unrated));
choosePair(chosen, neighboursOf.get(chosen)[0][0]);
