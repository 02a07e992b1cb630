// Shows the form one pair at a time, keeps a draft of the answers, and sends them until they arrive.
{
  const form = document.querySelector("form");
  const $ = (selector, within = form) => within.querySelector(selector);
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const steps = all(".step");
  const pairs = all(".pair");
  const last = steps.length - 1;
  const draftName = form.dataset.draft && `pairgauge-${form.dataset.draft}`;
  const MEDIA = "img, audio, video";
  const SLOW_MEDIA_MS = 10000;
  const ADVANCE_MS = 220;
  const TYPING_MS = 700;
  let current = 0;
  let shownAt = performance.now();
  let typed = "";
  let sending = false;
  let advanceTimer, typingTimer, mediaTimer;

  const say = (text) => ($("#message").textContent = text);
  const isRated = (pair) =>
    all("[name^=rating]", pair).some((input) => (input.type === "radio" ? input.checked : input.value));

  // What keeps a rater from leaving this step, if anything.
  function problem(step) {
    if ($("[name=consent]:not(:checked)", step)) return "Please tick the box to take part.";
    if (!pairs.includes(step)) return "";
    const wrong = all("[type=number]", step).find((input) => !input.validity.valid);
    if (wrong?.value) return `Please give a number from ${wrong.min} to ${wrong.max}.`;
    return isRated(step) || $(".skip :checked", step) ? "" : "Please choose an answer first.";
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
      const [number, range] = slider.children;
      range.classList.toggle("unset", !number.value);
      range.setAttribute("aria-valuetext", number.value || "No answer yet");
      if (number.value) range.value = number.value;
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

  function offerSkip(step, patient) {
    const failed = (media) =>
      media.tagName === "IMG"
        ? !media.naturalWidth && (media.complete || !patient)
        : media.error || (!media.readyState && !patient);
    if (all(MEDIA, step).some(failed) || $(".skip :checked", step)) step.classList.add("broken");
  }

  function show(index) {
    clock();
    [advanceTimer, typingTimer, mediaTimer].forEach(clearTimeout);
    all("audio, video", steps[current]).forEach((clip) => clip.pause());
    [current, typed] = [index, ""];
    const step = steps[index];
    steps.forEach((other) => (other.hidden = other !== step));
    for (const soon of steps.slice(index, index + 3)) {
      all("audio, video", soon).forEach((clip) => (clip.preload = "auto"));
    }
    offerSkip(step, true);
    mediaTimer = setTimeout(offerSkip, SLOW_MEDIA_MS, step, false);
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

  function changed() {
    say("");
    clock();
    refresh();
  }

  // A number may take several keys, as 10 does, so a key that could begin one waits a moment.
  function type(key) {
    const scale = document.activeElement.closest("details") ?? steps[current];
    const number = $("[type=number]", scale);
    if (number && /[\d.-]/.test(key)) {
      number.value = "";
      number.focus();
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

  async function deliver(attempt = 0) {
    try {
      const body = new URLSearchParams(new FormData(form));
      const signal = AbortSignal.timeout(30000);
      const reply = await fetch(location.href, { method: "POST", body, signal });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      // Anything else came from a proxy or a Wi-Fi sign-in page, or is a fault that may pass.
      const outcome = $("#outcome", page);
      if (!outcome || reply.status === 429 || reply.status >= 500) throw new Error(reply.statusText);
      if (reply.ok) withDraft((storage) => storage.removeItem(draftName));
      $("main", document).replaceChildren(outcome);
      $("h1", outcome).focus();
    } catch {
      say("Your answers have not arrived yet. Please keep this page open while we try again.");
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
      sending = $("#send").disabled = $("#back").disabled = $("#help").disabled = true;
      $("#send").textContent = "Sending";
      deliver();
    }
  });

  form.addEventListener("input", ({ target }) => {
    if (target.type === "range") target.previousElementSibling.value = target.value;
    if (target.name.startsWith("skip") && target.checked) advanceSoon(ADVANCE_MS);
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

  // These three events do not bubble, so they are caught on the way down.
  form.addEventListener("error", () => offerSkip(steps[current], true), true);
  form.addEventListener(
    "play",
    ({ target }) => all("audio, video").forEach((clip) => clip !== target && clip.pause()),
    true,
  );
  form.addEventListener(
    "toggle",
    ({ target }) => {
      clearTimeout(advanceTimer);
      if (target.open) return;
      all("[name][type=radio]", target).forEach((button) => (button.checked = false));
      all("[type=number]", target).forEach((number) => (number.value = ""));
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
    } else if (target.type === "number" || event.repeat) return;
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
  form.noValidate = true;
  form.classList.add("stepped");
  withDraft(restore);
  show(pairs.some((pair) => !problem(pair)) ? firstUnfinished() : 0);
}
