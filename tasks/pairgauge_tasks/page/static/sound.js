// The sound check: the rater counts beeps, whose number is drawn anew for each try.
"use strict";
if (document.querySelector("#sound")) {
  const step = document.querySelector("#sound");
  const [play, counts, note, result] = ["#beep", "fieldset", "[role=status]", "[name]"].map((name) => step.querySelector(name));
  const options = [...counts.querySelectorAll("button")];
  const RATE = 8000;
  const BEEP_SAMPLES = 0.4 * RATE;
  const RIGHT_IN_A_ROW = 2;
  // An element and not Web Audio, which an iPhone's silent switch mutes while clips still play.
  const player = new Audio();
  let [beeps, tries, right] = [0, 0, 0];

  // A WAV file of the same length whatever the count, so that only hearing tells.
  function wave(count) {
    const samples = BEEP_SAMPLES * options[options.length - 1].value;
    const bytes = (number) => String.fromCharCode(...[0, 8, 16, 24].map((shift) => (number >> shift) & 255));
    const format = [16, 0x10001, RATE, RATE, 0x80001].map(bytes).join("");
    let file = `RIFF${bytes(36 + samples)}WAVEfmt ${format}data${bytes(samples)}`;
    for (let n = 0; n < samples; n++) {
      const swell = n < count * BEEP_SAMPLES ? Math.max(0, -Math.cos((2 * Math.PI * n) / BEEP_SAMPLES)) : 0;
      file += String.fromCharCode(128 + Math.round(40 * swell * Math.sin((2 * Math.PI * 660 * n) / RATE)));
    }
    return `data:audio/wav;base64,${btoa(file)}`;
  }

  play.addEventListener("click", () => {
    beeps ||= Number(options[Math.floor(Math.random() * options.length)].value);
    player.src = wave(beeps);
    player.play().catch(() => {});
  });

  player.addEventListener("ended", () => (counts.disabled = !beeps));

  counts.addEventListener("click", ({ target }) => {
    if (!options.includes(target)) return;
    right = Number(target.value) === beeps ? right + 1 : 0;
    [beeps, tries, counts.disabled] = [0, tries + 1, true];
    player.pause();
    const passed = right >= RIGHT_IN_A_ROW;
    note.textContent = note.dataset[passed ? "passed" : right ? "right" : "wrong"];
    if (passed) result.value ||= tries;
    result.dispatchEvent(new Event("input", { bubbles: true }));
    (passed ? document.querySelector("#next") : play).focus();
  });
}
