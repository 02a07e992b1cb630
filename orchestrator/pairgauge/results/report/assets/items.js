// What every report has: the items, searching for them, and their media.
"use strict";

const MOST_MATCHES = 6;
const MEDIA_NAMES = { image: "picture", audio: "sound", video: "clip" };
// Letters whose accent Unicode does not set apart.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(find("script[type='application/json']").textContent);
const { items } = data;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function unpack(packed) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const isEmbedded = ({ source }) => source?.startsWith("data:");
const pictureOf = (at) => items[at].media?.find((m) => m.kind === "image" && isEmbedded(m))?.source;
const colourOf = (at) => items[at].colour ?? data.colours?.[data.clusters[at]];

function paint(mark, at) {
  const [picture, colour] = [pictureOf(at), colourOf(at)];
  if (picture) mark.append(element("img", { src: picture, alt: "", loading: "lazy" }));
  else if (colour) mark.style.background = colour;
  else mark.hidden = true;
  return mark;
}

function chip(at) {
  const { name, id } = items[at];
  const words = [element("bdi", {}, name)];
  if (id !== name) words.push(" ", element("bdi", { className: "id" }, id));
  return element("span", { className: "chip" }, paint(element("i"), at), element("span", {}, ...words));
}

function player(medium, name) {
  const { kind, source } = medium;
  if (!source) return element("p", {}, `This page could not include the ${MEDIA_NAMES[kind]}.`);
  if (!isEmbedded(medium)) {
    const link = { href: source, target: "_blank", rel: "noreferrer" };
    return element("p", {}, element("a", link, `Open the ${MEDIA_NAMES[kind]} on the web`));
  }
  if (kind !== "image") return element(kind, { src: source, controls: true, ariaLabel: name });
  const picture = () => element("img", { src: source, alt: name });
  const onclick = () => {
    find("dialog div").replaceChildren(picture(), element("p", {}, name));
    find("dialog").showModal();
  };
  return element("button", { className: "plain picture", title: "Enlarge", onclick }, picture());
}

// An item in full.
function card(at) {
  const { name, text, media = [], unrated } = items[at];
  return element(
    "div",
    { className: "card" },
    element("h3", {}, chip(at)),
    ...(unrated ? [element("mark", {}, "in no answer")] : []),
    ...(text ? [element("p", { dir: "auto" }, text)] : []),
    ...media.map((medium) => player(medium, name)),
  );
}

function folded(text) {
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  return bare.replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]);
}

let searchable;

// The items that have every word: first those with just that id or name, then the shortest names.
function search(query) {
  searchable ??= items.map(({ id, name, text = "" }) => [id, name, text].map(folded));
  const wanted = folded(query).trim();
  const words = wanted.split(/\s+/);
  const rank = (at) => (searchable[at].includes(wanted) ? 0 : items[at].name.length);
  return [...items.keys()]
    .filter((at) => wanted && words.every((word) => searchable[at].some((t) => t.includes(word))))
    .sort((a, b) => rank(a) - rank(b));
}

// Typing picks the best match at once, and lists the next. Gives a way to show an outside choice.
function picker(root, onPick, onMatches = () => {}) {
  const [input, list] = [root.querySelector("input"), root.querySelector(".matches")];
  const show = (at) => {
    input.value = items[at].name;
    list.replaceChildren();
    onMatches([]);
  };
  const option = (at) => {
    const onclick = () => {
      show(at);
      input.focus();
      onPick(at);
    };
    return element("button", { className: "plain", onclick }, chip(at));
  };
  input.addEventListener("input", () => {
    const matches = search(input.value);
    const more = matches.length - MOST_MATCHES;
    list.replaceChildren(...matches.slice(1, MOST_MATCHES).map(option));
    if (more > 0) list.append(element("p", {}, `${more.toLocaleString("en")} more match. Type on.`));
    if (input.value.trim() && !matches.length) list.append(element("p", {}, "Nothing matches."));
    onMatches(matches);
    if (matches.length) onPick(matches[0]);
  });
  return show;
}

findAll("[data-mark]").forEach((mark) => paint(mark, Number(mark.dataset.mark)));
