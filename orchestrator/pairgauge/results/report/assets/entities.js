// Filtering the entities by their records.

const entities = findAll(".entity").map((entity) => {
  const marks = [...entity.querySelectorAll("[data-mark]")];
  return [entity, marks.map((mark) => Number(mark.dataset.mark))];
});

find("#filter").addEventListener("input", ({ target }) => {
  const [matches, isEmpty] = [new Set(search(target.value)), !target.value.trim()];
  for (const [entity, records] of entities) {
    entity.hidden = !isEmpty && !records.some((at) => matches.has(at));
  }
  find("#singles details").open ||= !isEmpty;
  find("#found").textContent = isEmpty ? "" : `Records that match: ${matches.size}.`;
});
