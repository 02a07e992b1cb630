// Warns a rater whose time is running out.
"use strict";
{
  const { left, warning } = document.querySelector("#deadline").dataset;
  const [soon, overdue] = document.querySelector("#deadline").children;
  // The wall clock, because the page's own stops while a device sleeps.
  const deadline = Date.now() + 1000 * left;
  const style = { style: "unit", unit: "minute", unitDisplay: "long", numberingSystem: "latn" };
  const minutes = new Intl.NumberFormat(document.documentElement.lang, style);

  function update() {
    const seconds = (deadline - Date.now()) / 1000;
    const text = fill(words.soon, { time: minutes.format(Math.ceil(seconds / 60)) });
    if (soon.textContent !== text) soon.textContent = text;
    soon.hidden = seconds <= 0 || seconds > Number(warning);
    overdue.hidden = seconds > 0;
  }

  update();
  setInterval(update, 1000);
}
