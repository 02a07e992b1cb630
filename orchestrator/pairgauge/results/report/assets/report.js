"use strict";

const MOST_ZOOM = 16;
const MOST_MATCHES = 6;
const LONGEST_LABEL = 22;
const LABEL_HEIGHT = 13;
const LETTER_WIDTH = 6.2;

const find = (selector) => document.querySelector(selector);
const { neighbours, order, views } = JSON.parse(find("script[type='application/json']").textContent);
const viewport = find(".viewport");
const plane = find(".plane");
const marks = [...plane.querySelectorAll("a")];
let places = views[find(".views button").value];
let zoom = 1;
let chosen = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function chip(at) {
  return element("span", "chip", element("i", `m${at}`), element("bdi", "", marks[at].title));
}

function chooser(at) {
  const button = element("button", "", chip(at));
  button.addEventListener("click", () => {
    choose(at);
    centre();
  });
  return button;
}

function neighbourRow([at, distance, chance]) {
  const bar = element("span", "bar");
  bar.style.setProperty("--to", chance / 100);
  const cells = [[chooser(at)], [distance.toFixed(2)], [`${chance}%`, bar]];
  return element("tr", "", ...cells.map((content) => element("td", "", ...content)));
}

function choose(at) {
  chosen = at;
  const near = neighbours[at].map(([other]) => other);
  marks.forEach((mark, other) => {
    mark.classList.toggle("chosen", other === at);
    mark.classList.toggle("near", near.includes(other));
  });
  const lines = near.map((other) => `M${places[at]}L${places[other]}`);
  find(".plane path").setAttribute("d", lines.join(""));
  find("#neighbours h3").replaceChildren(chip(at));
  find("#neighbours tbody").replaceChildren(...neighbours[at].map(neighbourRow));
  find(".matches").replaceChildren();
  label();
}

function centre() {
  const [x, y] = places[chosen];
  viewport.scrollTo(
    (x / 100) * plane.clientWidth - viewport.clientWidth / 2,
    (y / 100) * plane.clientHeight - viewport.clientHeight / 2,
  );
}

// Names as many items as there is room for, the chosen one and its neighbours first.
function label() {
  const first = [chosen, ...neighbours[chosen].map(([other]) => other)];
  const gap = marks.length > 100 ? 14 : 0;
  const [width, height] = [plane.clientWidth / 100, plane.clientHeight / 100];
  // A box is a centre and half its sides. Where there is room, labels keep off the marks too.
  const boxes = (gap ? [] : marks).map(({ offsetWidth }, at) => {
    const [x, y] = places[at];
    return [x * width, y * height, offsetWidth / 2 - 1, offsetWidth / 2 - 1];
  });
  const isFree = ([x, y, across, up]) =>
    boxes.every(
      (box) =>
        Math.abs(box[0] - x) >= box[2] + across + gap || Math.abs(box[1] - y) >= box[3] + up + gap,
    );
  const labels = [];
  for (const at of new Set([...first, ...marks.keys()])) {
    const { title, classList, offsetHeight } = marks[at];
    const speaksForItself = gap || classList.contains("picture") || title.startsWith("#");
    const isQuiet = classList.contains("faded") || (speaksForItself && !classList.contains("plain"));
    if (isQuiet && at !== chosen) continue;
    const name = title.length > LONGEST_LABEL ? `${title.slice(0, LONGEST_LABEL - 1)}…` : title;
    const half = (name.length * LETTER_WIDTH) / 2;
    const [x, y] = [places[at][0] * width, places[at][1] * height];
    const reach = offsetHeight / 2 + 3;
    const spot = [
      [x, y + reach + LABEL_HEIGHT / 2],
      [x, y - reach - LABEL_HEIGHT / 2],
      [x + reach + half, y],
      [x - reach - half, y],
    ]
      .slice(0, gap ? 1 : undefined)
      .map((middle) => [...middle, half, LABEL_HEIGHT / 2])
      .find((box) => box[0] >= half && box[0] + half <= 100 * width && isFree(box));
    if (!spot) continue;
    boxes.push(spot);
    labels.push(element("bdi", "", name));
    labels.at(-1).style.cssText = `left: ${spot[0] / width}%; top: ${spot[1] / height}%`;
  }
  plane.querySelectorAll("bdi").forEach((old) => old.remove());
  plane.append(...labels);
}

marks.forEach((mark, at) => mark.addEventListener("click", () => choose(at)));
addEventListener("resize", label);

document.querySelectorAll(".views button").forEach((button, _, buttons) =>
  button.addEventListener("click", () => {
    buttons.forEach((other) => other.setAttribute("aria-pressed", other === button));
    for (const caption of document.querySelectorAll("[data-view]")) {
      caption.hidden = caption.dataset.view !== button.value;
    }
    places = views[button.value];
    places.forEach(([x, y], at) => (marks[at].style.cssText = `left: ${x}%; top: ${y}%`));
    choose(chosen);
    centre();
  }),
);

find(".zoom").addEventListener("click", ({ target }) => {
  zoom = Math.min(Math.max(zoom * (target.value ?? 1), 1), MOST_ZOOM);
  plane.style.setProperty("--zoom", zoom);
  plane.style.setProperty("--growth", Math.sqrt(zoom));
  centre();
  label();
});

find("#neighbours input").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const matches = [...marks.keys()]
    .filter((at) => wanted && marks[at].title.toLowerCase().includes(wanted))
    .sort((a, b) => marks[a].title.length - marks[b].title.length);
  const found = new Set(matches);
  marks.forEach((mark, at) => mark.classList.toggle("faded", found.size > 1 && !found.has(at)));
  if (matches.length) {
    choose(matches[0]);
    centre();
  }
  const others = matches.slice(1, MOST_MATCHES).map(chooser);
  const nothing = wanted && !matches.length ? ["No item has that name."] : [];
  find(".matches").replaceChildren(...others, ...nothing);
});

find(".clustered img").addEventListener("mousemove", ({ target, offsetX, offsetY }) => {
  const names = [offsetY, offsetX].map((offset) => {
    const row = Math.floor((offset / target.clientWidth) * order.length);
    return marks[order[Math.min(Math.max(row, 0), order.length - 1)]].title;
  });
  find(".key output").textContent = names.join(" and ");
});

choose(0);
