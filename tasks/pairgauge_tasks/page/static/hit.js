// Lays out a HIT's questions, which our own server does itself, and points the form at MTurk.
"use strict";
{
  const form = document.querySelector("#answers");
  const task = JSON.parse(document.querySelector("#task").textContent);
  const query = new URLSearchParams(location.search);
  const assignment = query.get("assignmentId") ?? "";
  const site = query.get("turkSubmitTo") ?? "";

  form.elements.assignmentId.value = assignment;
  if (assignment && assignment !== "ASSIGNMENT_ID_NOT_AVAILABLE" && /^https?:\/\//.test(site)) {
    form.action = site.replace(/\/$/, "") + "/mturk/externalSubmit";
    // An abandoned assignment's id can pass to another worker.
    form.dataset.draft = `${assignment}-${query.get("workerId")}`;
  } else {
    document.querySelector("#preview").hidden = false;
    document.querySelector("#send").disabled = true;
  }

  // Seeded, so that a reload keeps the order and the sides.
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  for (const letter of assignment) state = ((state * 31 + letter.charCodeAt(0)) % 2147483646) + 1;

  const figures = document.querySelector("#items").content.children;
  const figure = (index) => document.importNode(figures[index], true);
  const positions = Object.keys(task.ids).map(Number);
  document.querySelector(".overview").append(...task.overview.map(figure));

  // No server of ours knows this worker, so their browser remembers the survey, and sends it again.
  const memory = `pairgauge-${task.study}-${query.get("workerId")}`;
  try {
    for (const [name, value] of JSON.parse(localStorage.getItem(memory))) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    form.querySelectorAll(".once").forEach((step) => step.remove());
    task.practice = [];
  } catch {}
  addEventListener("submit", (event) => {
    const survey = [...new FormData(form)].filter(([name]) => name.startsWith("survey"));
    try {
      if (!event.defaultPrevented) localStorage.setItem(memory, JSON.stringify(survey));
    } catch {}
  });

  const template = document.querySelector("#pair");
  let order = 0;

  function layOut(dealt, prefix, before) {
    dealt.forEach(({ pair, slot }, place) => {
      const [sides, rest] = [pair.slice(0, task.anchors), pair.slice(task.anchors)];
      while (rest.length > 1) sides.push(...rest.splice(random() * rest.length, 1));
      sides.push(...rest);
      const step = document.importNode(template.content, true);
      const heading = step.querySelector("small");
      heading.textContent = fill(prefix ? template.dataset.practice : heading.textContent, { number: place + 1, total: dealt.length });
      step.querySelectorAll("figure").forEach((blank, at) => blank.replaceWith(figure(positions.indexOf(sides[at]))));
      step.querySelector("[name^=order]").value = ++order;
      for (const input of step.querySelectorAll("[name]")) input.name += prefix + [slot, ...sides].join("_");
      document.querySelector(before).before(step);
    });
  }

  layOut(task.practice.map((pair, slot) => ({ pair, slot })), "p", "#practised");
  // A question's repeats go to opposite ends.
  const names = task.pairs.map(String);
  const apart = (name, slot) => (names.indexOf(name) < slot) - (names.lastIndexOf(name) > slot);
  const dealt = task.pairs.map((pair, slot) => ({ pair, slot, rank: random() + apart(names[slot], slot) }));
  layOut(dealt.sort((one, other) => one.rank - other.rank), "", "#survey, #last");
}
