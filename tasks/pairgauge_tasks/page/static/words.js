// What the other scripts share: chiefly messages and numbers in the page's language.
// The scripts and the style sheets use nothing that Safari 14.1 lacks.
"use strict";
const words = document.querySelector("#words").dataset;

// A question is locked while its controls are disabled.
const CONTROLS = ".scale, .candidate input";
const isLocked = (step) => Boolean(step.querySelector(CONTROLS)?.disabled);
const lock = (step, locked) => step.querySelectorAll(CONTROLS).forEach((control) => (control.disabled = locked));

function fill(message, values) {
  return message.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

// Arabic and East Asian keyboards have their own digits and signs.
function plainDigits(text) {
  return text
    .normalize("NFKC")
    .replace(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => digit.charCodeAt(0) % 16)
    .replace(/[\u066b\u3002]/g, ".")
    .replace(/\u2212/g, "-");
}

const MARK = plainDigits(words.decimalMark);
const THOUSANDS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;

// A point and a comma are both decimal marks, unless the foreign one could be as in 1,000.
function readNumber(typed) {
  const text = plainDigits(typed).trim();
  const mark = text.match(THOUSANDS)?.[1] ?? MARK;
  const readable = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) && mark === MARK;
  return readable ? Number(text.replace(",", ".")) : NaN;
}

// The server does not know the page's language, so 1,125 gets a further zero.
function writeNumber(number) {
  const text = Number(number).toLocaleString("en", { useGrouping: false, maximumFractionDigits: 15 });
  const local = text.replace(".", words.decimalMark);
  return local.match(THOUSANDS)?.[1] === "," ? `${local}0` : local;
}
