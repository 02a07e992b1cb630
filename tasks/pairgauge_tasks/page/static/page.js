// Shows the form one step at a time, and keeps a draft of the answers.
"use strict";
{
  const form = document.querySelector("#answers");
  const $ = (selector, within = form) => within.querySelector(selector);
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const steps = all(".step");
  const pairs = all(".pair");
  const counted = pairs.filter((pair) => !$("[name^=seconds_p]", pair));
  const last = steps.length - 1;
  const draftName = form.dataset.draft && `pairgauge-${form.dataset.draft}`;
  // A HIT has only the device's clock to go by.
  const clockError = form.dataset.now ? Date.now() - 1000 * form.dataset.now : 0;
  const ADVANCE_MS = 220;
  const TYPING_MS = 700;
  let current = 0;
  let shownAt = performance.now();
  let typed = "";
  let advanceTimer, typingTimer;

  const say = (text) => ($("#message").textContent = text);
  const isRated = (pair) =>
    all("[name^=rating]", pair).some((input) => (input.type === "radio" ? input.checked : input.value.trim()));

  const stamp = (field) => (field.value = ((Date.now() - clockError) / 1000).toFixed(3));

  // What is wrong with the text in a box for a number, if anything.
  function misfit(box) {
    const [text, number, { min, max }] = [box.value.trim(), readNumber(box.value), box.dataset];
    const [low, high] = [min && number < Number(min), max && number > Number(max)];
    if (!text || !(low || high || isNaN(number))) return "";
    const message = min && max ? words.offScale : low ? words.tooLow : high ? words.tooHigh : words.notANumber;
    return fill(message, { text, min: writeNumber(min), max: writeNumber(max) });
  }

  // What keeps a rater from leaving this step, if anything, and the field to mend.
  function fault(step) {
    if ($("[name=consent]:not(:checked)", step)) return [words.unticked];
    if (step.id === "sound") return [$("[name]", step).value ? "" : words.unheard];
    if ($(".skip :checked", step)) return [""];
    if (isLocked(step)) return [words.locked];
    const wrong = all(".number", step).find(misfit);
    if (wrong) return [misfit(wrong), wrong];
    if (pairs.includes(step)) return [isRated(step) ? "" : words.unanswered];
    const blank = all("[required]", step).find((input) => input.validity.valueMissing || !input.value.trim());
    return blank ? [fill(words.required, { question: $("bdi", blank.closest(".field")).textContent }), blank] : [""];
  }

  const problem = (step) => fault(step)[0];
  const firstUnfinished = () => steps.findIndex((step, index) => index === last || problem(step));
  // What follows the pairs is optional in part, and must be seen all the same.
  const resumeAt = () => Math.min(firstUnfinished(), steps.indexOf(pairs[pairs.length - 1]) + 1);

  function complain(step) {
    const [message, field] = fault(step);
    say(message);
    field?.focus();
  }

  // Storage can be full or forbidden, and the page must work all the same.
  function withDraft(use) {
    try {
      if (draftName) use(localStorage);
    } catch {}
  }

  function restore(storage) {
    const draft = JSON.parse(storage.getItem(draftName)) ?? {};
    for (const input of all("[name]").filter((input) => input.name in draft)) {
      if (["radio", "checkbox"].includes(input.type)) input.checked = input.value === draft[input.name];
      else input.value = draft[input.name];
      if (draft[input.name]) input.closest("details")?.setAttribute("open", "");
    }
  }

  function refresh() {
    for (const slider of all(".slider")) {
      const [box, range] = slider.children;
      const number = misfit(box) ? NaN : readNumber(box.value);
      range.classList.toggle("unset", isNaN(number));
      range.setAttribute("aria-valuetext", isNaN(number) ? words.unset : writeNumber(number));
      if (!isNaN(number)) range.value = number;
    }
    $("progress").value = counted.filter((pair) => !problem(pair)).length;
    const draft = JSON.stringify(Object.fromEntries(new FormData(form)));
    withDraft((storage) => storage.setItem(draftName, draft));
  }

  function clock() {
    const field = $("[name^=seconds]", steps[current]);
    const now = performance.now();
    if (field) field.value = (Number(field.value) + (now - shownAt) / 1000).toFixed(2);
    shownAt = now;
  }

  function show(index) {
    clock();
    [advanceTimer, typingTimer].forEach(clearTimeout);
    all("audio, video", steps[current]).forEach((clip) => clip.pause());
    [current, typed] = [index, ""];
    const step = steps[index];
    steps.forEach((other) => (other.hidden = other !== step));
    $("#back").hidden = $("#help").hidden = index === 0 || step.matches(".final");
    $("#keys").hidden = !pairs.includes(step);
    $("#next").hidden = index === last;
    $("#next").textContent = index ? words.next : pairs.some(isRated) ? words.continue : words.begin;
    $("#send").hidden = index !== last;
    say("");
    refresh();
    form.dispatchEvent(new Event("step"));
    $("[tabindex]", step).focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function next() {
    if (problem(steps[current])) complain(steps[current]);
    else if (current < last) show(current ? current + 1 : resumeAt());
  }

  function back() {
    if (!$("#back").hidden) show(current - 1);
  }

  // Where a range may follow the answer, only the rater knows when it is complete.
  function advanceSoon(delay) {
    clearTimeout(advanceTimer);
    if (!$(".scale:enabled details", steps[current])) advanceTimer = setTimeout(next, delay);
  }

  function clear(within) {
    all("[type=radio]", within).forEach((button) => (button.checked = false));
    all(".number", within).forEach((box) => (box.value = ""));
  }

  // Up and Down move a slider's box by one step.
  function nudge(box, by) {
    box.nextElementSibling.stepUp(by);
    box.value = writeNumber(box.nextElementSibling.value);
    changed();
  }

  function changed() {
    say("");
    all("[name^=at_]", steps[current]).forEach(stamp);
    clock();
    refresh();
  }

  // A number may take several keys, as 10 does, so a key that could begin one waits a moment.
  function type(key) {
    if (isLocked(steps[current])) return;
    const scale = document.activeElement.closest("details") ?? steps[current];
    const box = $(".number", scale);
    if (box && /[\d.,-]/.test(key)) {
      box.value = "";
      box.focus();
    }
    const buttons = all("[type=radio]", $("[role=radiogroup]", scale) ?? document.head);
    const starting = (keys) => buttons.filter((button) => button.dataset.key.startsWith(keys));
    key = key.replace(",", ".");
    typed = starting(typed + key).length ? typed + key : key;
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => (typed = ""), TYPING_MS);
    const chosen = buttons.find((button) => button.dataset.key === typed);
    if (chosen) {
      chosen.checked = true;
      changed();
      advanceSoon(starting(typed).length > 1 ? TYPING_MS : ADVANCE_MS);
    } else clearTimeout(advanceTimer);
  }

  form.addEventListener("submit", (event) => {
    const unfinished = firstUnfinished();
    if (unfinished < last) {
      event.preventDefault();
      show(unfinished);
      return complain(steps[unfinished]);
    }
    all(".number").forEach((box) => (box.value = box.value.trim() && writeNumber(readNumber(box.value))));
  });

  form.addEventListener("saved", () => withDraft((storage) => storage.removeItem(draftName)));

  form.addEventListener("input", ({ target }) => {
    if (target.type === "range") target.previousElementSibling.value = writeNumber(target.value);
    if (target.name?.startsWith("skip") && target.checked) {
      clear(steps[current]);
      lock(steps[current], true);
      advanceSoon(ADVANCE_MS);
    }
    changed();
  });

  form.addEventListener("click", (event) => {
    const { target, detail: clicks } = event;
    if (!target.closest(CONTROLS)) return;
    // Arrow keys make no clicks, and stay on the pair. A double click must not answer the next one.
    if (target.type === "radio" && clicks === 1) advanceSoon(ADVANCE_MS);
    if (target.type === "radio" && clicks > 1) event.preventDefault();
    // A click right on the hidden thumb moves nothing, and so raises no input event.
    if (target.type === "range") target.dispatchEvent(new Event("input", { bubbles: true }));
  });

  // This event does not bubble, so it is caught on the way down.
  form.addEventListener(
    "toggle",
    ({ target }) => {
      clearTimeout(advanceTimer);
      if (target.open) return;
      clear(target);
      refresh();
    },
    true,
  );

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (form.matches(".sending") || event.isComposing || target.matches("textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Enter" && !target.matches("button, a, summary, audio, video")) {
      event.preventDefault();
      if (event.repeat) return;
      if (current === last) $("#send").click();
      else next();
    } else if (target.matches(".number")) {
      if (!target.closest(".slider") || (key !== "ArrowUp" && key !== "ArrowDown")) return;
      event.preventDefault();
      nudge(target, key === "ArrowUp" ? 1 : -1);
    } else if (event.repeat) return;
    else if (key === "Backspace") back();
    else if (key.length === 1 && pairs.includes(steps[current])) type(plainDigits(key).toLowerCase());
  });

  // Time in another tab is not response time.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) clock();
    shownAt = performance.now();
  });

  $("#next").addEventListener("click", next);
  $("#back").addEventListener("click", back);
  $("#help").addEventListener("click", () => show(0));
  // A field says nothing if it is blank in every record beside it.
  for (const group of all(".sides, .overview > *")) {
    const filled = new Set(all("dd:not(:empty)", group).map((value) => value.parentElement.dataset.field));
    all("dl", group).forEach((field) => (field.hidden = !filled.has(field.dataset.field)));
  }
  // A screen reader says an option's own words with its number.
  for (const option of all(".candidate")) {
    const [button, texts] = [$("input", option), all("b, p", option).map((part) => part.textContent)];
    button.setAttribute("aria-label", [button.dataset.key, ...texts].join(" "));
  }
  const controls = $(".controls");
  new ResizeObserver(() => form.style.setProperty("--controls", `${controls.offsetHeight}px`)).observe(controls);
  form.noValidate = true;
  form.classList.add("stepped");
  withDraft(restore);
  // A pair that was answered before a reload need not be played again.
  pairs.filter(isRated).forEach((pair) => lock(pair, false));
  show(pairs.some((pair) => !problem(pair)) ? resumeAt() : 0);
}
