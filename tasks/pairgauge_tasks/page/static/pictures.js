// Gives pictures and videos the room that the screen has left, and enlarges a picture on request.
"use strict";
{
  const form = document.querySelector("#answers");
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  const LEAST_HEIGHT = 72;
  const MOST_HEIGHT = 520;
  const WORTH_STACKING = 1.15;

  // The height at which the smallest picture is drawn, once they all have the spare room.
  function arrange(sides, stacked) {
    const pictures = all("img, video", sides);
    const pageHeight = (pixels) => {
      sides.style.setProperty("--height", `${Math.floor(pixels)}px`);
      return document.body.offsetHeight;
    };
    sides.classList.toggle("stacked", stacked);
    const room = Math.max(innerHeight, pageHeight(LEAST_HEIGHT));
    let [low, high] = [LEAST_HEIGHT, MOST_HEIGHT];
    while (high - low > 2) {
      const middle = (low + high) / 2;
      if (pageHeight(middle) <= room) low = middle;
      else high = middle;
    }
    // Beside a long text the page scrolls anyway.
    pageHeight(room > 1.25 * innerHeight ? innerHeight / 3 : low);
    const shape = (each) => each.naturalHeight / each.naturalWidth || each.videoHeight / each.videoWidth || 9 / 16;
    return Math.min(...pictures.map((each) => Math.min(each.clientHeight, each.clientWidth * shape(each))));
  }

  function fit() {
    const sides = form.querySelector(".pair:not([hidden]) .sides");
    if (!sides?.querySelector("img, video")) return;
    if (sides.matches(".options")) return arrange(sides, false);
    sides.parentElement.classList.toggle("pictured", !sides.querySelector(".record, p"));
    const mayStack = innerHeight > innerWidth && !sides.querySelector(".record");
    arrange(sides, mayStack && arrange(sides, true) > WORTH_STACKING * arrange(sides, false));
  }

  function make(tag, properties) {
    return Object.assign(document.createElement(tag), properties);
  }

  // It covers the screen and can be scrolled, but gets no larger than its own pixels need.
  function enlarge(picture) {
    if (!picture.naturalWidth) return;
    const scales = [innerWidth / picture.naturalWidth, innerHeight / picture.naturalHeight];
    const scale = Math.max(Math.min(...scales), Math.min(1, Math.max(...scales)));
    const large = make("img", { src: picture.src, alt: picture.alt });
    [large.width, large.height] = [picture.naturalWidth * scale, picture.naturalHeight * scale];
    const button = make("button", { textContent: words.close });
    const view = make("div", { id: "enlarged" });
    const labels = { role: "dialog", "aria-modal": "true", "aria-label": picture.alt };
    Object.entries(labels).forEach((entry) => view.setAttribute(...entry));
    view.tabIndex = 0;
    view.append(large, button);
    document.body.append(view);
    view.scrollLeft = (view.scrollWidth - view.clientWidth) / 2;
    button.focus({ preventScroll: true });

    function close() {
      view.remove();
      picture.closest(".step").querySelector("[tabindex]").focus({ preventScroll: true });
    }

    view.addEventListener("click", close);
    view.addEventListener("keydown", (event) => {
      event.stopPropagation();
      if (event.key === "Tab") event.preventDefault();
      if (event.key === "Escape") close();
    });
  }

  for (const picture of all("figure img")) {
    const button = make("button", { type: "button", className: "zoom", title: words.enlarge });
    picture.replaceWith(button);
    button.append(picture);
    button.addEventListener("click", () => enlarge(picture));
  }
  ["step", "load", "loadedmetadata"].forEach((name) => form.addEventListener(name, fit, true));
  addEventListener("resize", fit);
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  all(".controls, .skip, .waiting").forEach((part) => observer.observe(part));
  fit();
}
