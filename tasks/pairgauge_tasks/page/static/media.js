// Opens a pair's scale once its pictures have loaded and its clips have been played.
// Media that fails is fetched again, and meanwhile the pair may be skipped.
"use strict";
{
  const form = document.querySelector("#answers");
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const steps = all(".step");
  const CLIPS = "audio, video";
  const MEDIA = `img, ${CLIPS}`;
  const ENOUGH_SECONDS = 5;
  const ENOUGH_SHARE = 0.8;
  const SLOW_MS = 10000;
  const RETRY_MS = 3000;
  const done = new Set();
  // Each with the code of its error, if it is a clip.
  const failed = new Map();
  let step, shownAt;

  const isClip = (media) => media.matches(CLIPS);
  // A browser may play the sound of a video whose pictures it cannot decode.
  const isBlank = (media) => media.matches("video") && media.readyState >= media.HAVE_CURRENT_DATA && !media.videoWidth;
  // A phone loads nothing until Play is pressed, which is no fault.
  const isLoading = (media) =>
    isClip(media)
      ? media.readyState < media.HAVE_FUTURE_DATA && (!media.paused || media.networkState === media.NETWORK_LOADING)
      : !done.has(media);

  function hasPlayed(clip) {
    // With no sound device, Firefox raises an error and counts the whole clip as played.
    if (clip.error || isBlank(clip)) return false;
    // Seeking adds nothing to `played`.
    let seconds = 0;
    for (let n = 0; n < clip.played.length; n++) seconds += clip.played.end(n) - clip.played.start(n);
    return seconds > 0 && seconds >= Math.min(ENOUGH_SECONDS, ENOUGH_SHARE * clip.duration);
  }

  function isFailing(media) {
    const slow = performance.now() - shownAt > SLOW_MS && isLoading(media);
    return !done.has(media) && (failed.has(media) || isBlank(media) || slow);
  }

  function update() {
    const skip = step.querySelector(".skip input");
    if (!skip) return;
    const report = step.querySelector("[name^=failed]");
    for (const clip of all(CLIPS, step).filter(hasPlayed)) done.add(clip);
    const pending = all(MEDIA, step).filter((media) => !done.has(media));
    const positions = skip.name.split("_").slice(2);
    const failing = positions.filter((_, side) => all(MEDIA, all("figure", step)[side]).some(isFailing));
    lock(step, skip.checked || (isLocked(step) && pending.length > 0));
    skip.parentElement.hidden = !skip.checked && !failing.length;
    if (!skip.checked || !report.value) report.value = failing.join(" ");

    let text = "";
    if (isLocked(step) && !skip.checked) {
      if (failing.length) text = words.failing;
      else if (pending.some(isClip)) text = words.unplayed;
      else text = words.loading;
    }
    const note = step.querySelector(".waiting");
    if (note.textContent !== text) note.textContent = text;
    note.style.minHeight = `${note.offsetHeight}px`;
  }

  const noteFailure = (media) => failed.set(media, media.error?.code);

  function retry() {
    for (const clip of all(CLIPS, step).filter((each) => each.error)) {
      // Loading cancels an error event that is still queued.
      noteFailure(clip);
      clip.load();
    }
    for (const picture of all("img", step)) {
      // Setting the address again starts a new request, and raises a new event.
      if (picture.complete && !done.has(picture)) picture.src = picture.getAttribute("src");
    }
  }

  function countPlay(clip) {
    const field = clip.closest(".pair")?.querySelector("[name^=plays]");
    if (!field) return;
    const counts = field.value.split(" ");
    field.value = all("figure", clip.closest(".pair"))
      .map((figure, side) => Number(counts[side]) + figure.contains(clip))
      .join(" ");
  }

  function enter() {
    const index = steps.findIndex((each) => !each.hidden);
    [step, shownAt] = [steps[index], performance.now()];
    for (const soon of steps.slice(index, index + 3)) all(CLIPS, soon).forEach((clip) => (clip.preload = "auto"));
    retry();
    update();
  }

  // Media events do not bubble, so they are caught on the way down.
  function on(name, act = () => {}) {
    const listener = ({ target }) => {
      act(target);
      update();
    };
    form.addEventListener(name, listener, true);
  }

  on("load", (picture) => done.add(picture));
  on("error", noteFailure);
  // A clip that could not be played loads as well as ever, and must remain skippable.
  on("loadedmetadata", (clip) => failed.get(clip) === MediaError.MEDIA_ERR_DECODE || failed.delete(clip));
  on("play", (playing) => all(CLIPS).forEach((clip) => clip !== playing && clip.pause()));
  on("play", countPlay);
  ["timeupdate", "ended", "change"].forEach((name) => on(name));
  form.addEventListener("step", enter);
  all("img").forEach((picture) => picture.complete && picture.naturalWidth && done.add(picture));
  for (const field of all(".pair [name^=plays]")) field.value ||= all("figure", field.parentElement).fill(0).join(" ");
  enter();
  setInterval(() => {
    retry();
    update();
  }, RETRY_MS);
}
