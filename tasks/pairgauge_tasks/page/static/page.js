// Shows the form one pair at a time, keeps a draft of the answers, and sends them until they arrive.
// The scripts and the style sheet use nothing that Safari 14.1 lacks.
"use strict";
{
  const form = document.querySelector("#answers");
  const $ = (selector, within = form) => within.querySelector(selector);
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const steps = all(".step");
  const pairs = all(".pair");
  const last = steps.length - 1;
  const draftName = form.dataset.draft && `pairgauge-${form.dataset.draft}`;
  const SEND_MS = 30000;
  const ADVANCE_MS = 220;
  const TYPING_MS = 700;
  let current = 0;
  let shownAt = performance.now();
  let typed = "";
  let sending = false;
  let advanceTimer, typingTimer;

  const say = (text) => ($("#message").textContent = text);
  const isRated = (pair) =>
    all("[name^=rating]", pair).some((input) => (input.type === "radio" ? input.checked : input.value.trim()));

  // The value in a slider's box, or NaN. A comma is a decimal mark, unless it could be as in 1,000.
  function numberIn(box) {
    const text = box.value.trim();
    const readable = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text);
    const [number, range] = [Number(text.replace(",", ".")), box.nextElementSibling];
    return readable && number >= Number(range.min) && number <= Number(range.max) ? number : NaN;
  }

  // What keeps a rater from leaving this step, if anything.
  function problem(step) {
    if ($("[name=consent]:not(:checked)", step)) return "Please tick the box to take part.";
    if (!pairs.includes(step) || $(".skip :checked", step)) return "";
    if ($(".scale", step).disabled) return `You can answer once you have seen or heard ${all(".sides > *", step).length > 2 ? "them all" : "both"}.`;
    const wrong = all(".number", step).find((box) => box.value.trim() && isNaN(numberIn(box)));
    if (wrong) {
      const { min, max } = wrong.nextElementSibling;
      return `Please give one number from ${min} to ${max} in place of "${wrong.value}".`;
    }
    return isRated(step) ? "" : "Please choose an answer first.";
  }

  const firstUnfinished = () => steps.findIndex((step, index) => index === last || problem(step));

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
      const number = numberIn(box);
      range.classList.toggle("unset", isNaN(number));
      range.setAttribute("aria-valuetext", isNaN(number) ? "No answer yet" : number);
      if (!isNaN(number)) range.value = number;
    }
    $("progress").value = pairs.filter((pair) => !problem(pair)).length;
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
    form.dispatchEvent(new Event("step"));
    $("#back").hidden = $("#help").hidden = index === 0;
    $("#keys").hidden = !pairs.includes(step);
    $("#next").hidden = index === last;
    $("#next").textContent = index ? "Next" : pairs.some(isRated) ? "Continue" : "Begin";
    $("#send").hidden = index !== last;
    say("");
    refresh();
    $("[tabindex]", step).focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function next() {
    if (problem(steps[current])) say(problem(steps[current]));
    else if (current < last) show(current ? current + 1 : firstUnfinished());
  }

  function back() {
    if (current && !sending) show(current - 1);
  }

  function advanceSoon(delay) {
    clearTimeout(advanceTimer);
    if (!$("details[open]", steps[current])) advanceTimer = setTimeout(next, delay);
  }

  function clear(within) {
    all("[type=radio]", within).forEach((button) => (button.checked = false));
    all(".number", within).forEach((box) => (box.value = ""));
  }

  // Up and Down move a slider's box by one step.
  function nudge(box, by) {
    box.nextElementSibling.stepUp(by);
    box.value = box.nextElementSibling.value;
    changed();
  }

  function changed() {
    say("");
    clock();
    refresh();
  }

  // A number may take several keys, as 10 does, so a key that could begin one waits a moment.
  function type(key) {
    if ($(".scale", steps[current]).disabled) return;
    const scale = document.activeElement.closest("details") ?? steps[current];
    const box = $(".number", scale);
    if (box && /[\d.,-]/.test(key)) {
      box.value = "";
      box.focus();
    }
    const buttons = all("[type=radio]", $(".choices", scale) ?? document.head);
    const starting = (keys) => buttons.filter((button) => button.dataset.key.startsWith(keys));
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

  function setSending(busy) {
    sending = $("#send").disabled = $("#back").disabled = $("#help").disabled = busy;
    $("#send").textContent = busy ? "Sending" : "Send my answers";
  }

  async function deliver(attempt = 0) {
    const request = new AbortController();
    setTimeout(() => request.abort(), SEND_MS);
    try {
      const body = new URLSearchParams(new FormData(form));
      const reply = await fetch(location.href, { method: "POST", body, signal: request.signal });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if ($("#sent-back", page)) {
        setSending(false);
        return say($("#sent-back", page).textContent);
      }
      // Anything else came from a proxy or a Wi-Fi sign-in page, or is a fault that may pass.
      if (!$("#outcome", page) || reply.status === 429 || reply.status >= 500) throw new Error(reply.statusText);
      if (reply.ok) withDraft((storage) => storage.removeItem(draftName));
      $("main", document).replaceWith($("main", page));
      $("#outcome h1", document).focus();
    } catch {
      // The answers may be stored, and only the reply lost.
      const advice = attempt < 3 ? "" : " If this goes on, please tell the researcher.";
      say(`We cannot tell yet whether your answers have arrived. Please keep this page open while we try again.${advice}`);
      setTimeout(deliver, Math.min(1000 * 2 ** attempt, 15000), attempt + 1);
    }
  }

  form.addEventListener("submit", (event) => {
    const unfinished = firstUnfinished();
    if (unfinished < last) {
      event.preventDefault();
      show(unfinished);
      say(problem(steps[unfinished]));
    } else if (!form.hasAttribute("action")) {
      event.preventDefault();
      setSending(true);
      deliver();
    }
  });

  form.addEventListener("input", ({ target }) => {
    if (target.type === "range") target.previousElementSibling.value = target.value;
    if (target.name.startsWith("skip") && target.checked) {
      clear(steps[current]);
      advanceSoon(ADVANCE_MS);
    }
    changed();
  });

  form.addEventListener("click", (event) => {
    const { target, detail: clicks } = event;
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
    if (sending || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Enter" && !target.matches("button, a, summary, audio, video")) {
      event.preventDefault();
      if (event.repeat) return;
      if (current === last) $("#send").click();
      else next();
    } else if (target.matches(".number")) {
      if (key !== "ArrowUp" && key !== "ArrowDown") return;
      event.preventDefault();
      nudge(target, key === "ArrowUp" ? 1 : -1);
    } else if (event.repeat) return;
    else if (key === "Backspace") back();
    else if (key.length === 1 && pairs.includes(steps[current])) type(key.toLowerCase());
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
  form.noValidate = true;
  form.classList.add("stepped");
  withDraft(restore);
  // A pair that was answered before a reload need not be played again.
  pairs.filter(isRated).forEach((pair) => ($(".scale", pair).disabled = false));
  show(pairs.some((pair) => !problem(pair)) ? firstUnfinished() : 0);
}
