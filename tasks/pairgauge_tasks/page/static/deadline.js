// Warns a rater whose time is running out.
"use strict";
{
  const { left, warning } = document.querySelector("#deadline").dataset;
  const [soon, overdue] = document.querySelector("#deadline").children;
  // The wall clock, because the page's own stops while a device sleeps.
  const deadline = Date.now() + 1000 * left;

  function update() {
    const seconds = (deadline - Date.now()) / 1000;
    const minutes = Math.ceil(seconds / 60);
    const text = `Less than ${minutes} ${minutes === 1 ? "minute" : "minutes"} left to send your answers.`;
    if (soon.textContent !== text) soon.textContent = text;
    soon.hidden = seconds <= 0 || seconds > Number(warning);
    overdue.hidden = seconds > 0;
  }

  update();
  setInterval(update, 1000);
}
