// The map, on a canvas so that it stays smooth with thousands of items.

const MOST_ZOOM = 32;
const LONGEST_LABEL = 28;
const LABEL_HEIGHT = 13;
const MOST_LABELS = 300;
const CROWDED = 100;
const DRAG_PIXELS = 4;
const [INK, MUTED, PAPER] = ["#1d2433", "#667085", "#f7f8fa"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class ItemMap {
  // `places` are in per cent of the sides, for each of `data.mapped`.
  constructor(canvas, places, onChoose) {
    Object.assign(this, { canvas, onChoose, zoom: 1, middle: [50, 50], near: [], matches: new Set() });
    this.pen = canvas.getContext("2d");
    this.pictures = new Map();
    for (const at of data.mapped.filter(pictureOf)) {
      this.pictures.set(at, element("img", { src: pictureOf(at), onload: () => this.redraw() }));
    }
    this.show(places);
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  show(places) {
    this.places = new Map(data.mapped.map((at, row) => [at, places[row]]));
    this.reveal(this.chosen);
  }

  mark(chosen, near) {
    Object.assign(this, { chosen, near });
    this.reveal(chosen);
  }

  pickOut(matches) {
    this.matches = new Set(matches.length > 1 ? matches : []);
    this.redraw();
  }

  // Moves only if the item is out of sight.
  reveal(at) {
    const place = this.places.get(at);
    const isHidden = place?.some((value, axis) => Math.abs(value - this.middle[axis]) > 48 / this.zoom);
    this.moveTo(isHidden ? place : this.middle);
  }

  moveTo(middle) {
    this.middle = middle.map((value) => clamp(value, 50 / this.zoom, 100 - 50 / this.zoom));
    this.redraw();
  }

  // What is at `fixed`, a share of each side from the centre, stays where it is.
  zoomBy(factor, fixed = [0, 0]) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, 1, MOST_ZOOM);
    this.canvas.classList.toggle("zoomed", this.zoom > 1);
    this.moveTo(this.middle.map((value, axis) => value + 100 * fixed[axis] * (1 / before - 1 / this.zoom)));
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // Each item in sight, as its position, its centre and its radius in pixels.
  inSight() {
    const [width, height] = this.size;
    const side = (Math.min(4.4, 26 / Math.sqrt(this.places.size)) * width * Math.sqrt(this.zoom)) / 100;
    const spots = [];
    for (const [at, place] of this.places) {
      const x = width * (0.5 + ((place[0] - this.middle[0]) * this.zoom) / 100);
      const y = height * (0.5 + ((place[1] - this.middle[1]) * this.zoom) / 100);
      const across = this.pictures.has(at) ? 1.7 * side : items[at].colour ? side : Math.min(0.65 * side, 16);
      const radius = clamp(across, 4, 140) / 2;
      const isSeen = x > -radius && x < width + radius && y > -radius && y < height + radius;
      if (isSeen || at === this.chosen || this.near.includes(at)) spots.push({ at, x, y, radius });
    }
    return spots;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const { pen, canvas } = this;
    [canvas.width, canvas.height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    pen.scale(devicePixelRatio, devicePixelRatio);
    const rank = ({ at }) => (at === this.chosen ? 2 : this.near.includes(at) || this.matches.has(at) ? 1 : 0);
    this.spots = this.inSight().sort((a, b) => rank(a) - rank(b));
    const chosen = this.spots.find(({ at }) => at === this.chosen);
    pen.beginPath();
    for (const { x, y } of this.spots.filter(({ at }) => this.near.includes(at))) {
      pen.moveTo(chosen.x, chosen.y);
      pen.lineTo(x, y);
    }
    pen.strokeStyle = MUTED;
    pen.stroke();
    this.spots.forEach((spot) => this.drawItem(spot));
    pen.globalAlpha = 1;
    this.drawLabels([...this.spots].sort((a, b) => rank(b) - rank(a)));
  }

  drawItem({ at, x, y, radius }) {
    const [pen, picture] = [this.pen, this.pictures.get(at)];
    pen.globalAlpha = this.matches.size && !this.matches.has(at) ? 0.15 : 1;
    const outline = (gap) => {
      pen.beginPath();
      if (picture) pen.rect(x - radius - gap, y - radius - gap, 2 * (radius + gap), 2 * (radius + gap));
      else pen.arc(x, y, radius + gap, 0, 2 * Math.PI);
    };
    const ring = (gap, colour, width, dashes = []) => {
      outline(gap);
      Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
      pen.stroke();
    };
    if (picture?.naturalWidth) {
      const scale = radius / Math.max(picture.naturalWidth, picture.naturalHeight);
      const [across, down] = [picture.naturalWidth * scale, picture.naturalHeight * scale];
      pen.drawImage(picture, x - across, y - down, 2 * across, 2 * down);
    } else {
      outline(0);
      pen.fillStyle = colourOf(at);
      pen.fill();
      if (radius > 4) ring(0, "#0003", 1);
    }
    if (items[at].unrated) ring(1.5, INK, 1, [2, 2]);
    if (at === this.chosen) ring(3.5, INK, 2);
    else if (this.near.includes(at)) ring(2.5, MUTED, 1);
  }

  // Names as many items as there is room for, in the order given.
  drawLabels(spots) {
    const { pen } = this;
    const [width, height] = this.size;
    const gap = spots.length > CROWDED ? 12 : 0;
    // A box is a centre and half its sides. Where there is room, labels keep off the marks too.
    const boxes = gap ? [] : spots.map(({ x, y, radius }) => [x, y, radius - 1, radius - 1]);
    const isFree = ([x, y, across, up]) =>
      x >= across && x + across <= width && y >= up && y + up <= height &&
      boxes.every((b) => Math.abs(b[0] - x) >= b[2] + across + gap || Math.abs(b[1] - y) >= b[3] + up + gap);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
    Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: INK, strokeStyle: PAPER }).setLineDash([]);
    for (const { at, x, y, radius } of spots.slice(0, MOST_LABELS)) {
      const { name, colour } = items[at];
      const speaksForItself = this.pictures.has(at) || (colour && (gap || name.startsWith("#")));
      const isFaded = this.matches.size && !this.matches.has(at);
      if (at !== this.chosen && (speaksForItself || isFaded)) continue;
      const letters = [...name.slice(0, 2 * LONGEST_LABEL)];
      const text = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
      const [half, up] = [pen.measureText(text).width / 2 + 1, LABEL_HEIGHT / 2];
      const reach = radius + (at === this.chosen ? 6 : 3);
      const box = [[x, y + reach + up], [x, y - reach - up], [x + reach + half, y], [x - reach - half, y]]
        .map((middle) => [...middle, half, up])
        .find(isFree);
      if (!box) continue;
      boxes.push(box);
      pen.strokeText(text, box[0], box[1]);
      pen.fillText(text, box[0], box[1]);
    }
  }

  // The topmost item under the pointer, or else one that it just misses.
  itemAt({ offsetX, offsetY }) {
    const miss = ({ x, y, radius }) => Math.max(Math.hypot(x - offsetX, y - offsetY) - radius, 0);
    const close = (this.spots ?? []).filter((spot) => miss(spot) < 8).reverse();
    return close.sort((a, b) => miss(a) - miss(b))[0]?.at;
  }

  // The nearest item that lies ahead, with a step to the side counting double.
  itemTowards([right, down]) {
    const [x, y] = this.places.get(this.chosen) ?? this.middle;
    let [best, least] = [undefined, Infinity];
    for (const [at, place] of this.places) {
      const ahead = (place[0] - x) * right + (place[1] - y) * down;
      const cost = ahead + 2 * Math.abs((place[0] - x) * down - (place[1] - y) * right);
      if (ahead > 0 && cost < least) [best, least] = [at, cost];
    }
    return best;
  }

  listen() {
    const on = (type, listener) => this.canvas.addEventListener(type, listener);
    const choose = (at) => at !== undefined && this.onChoose(at);
    let drag = null;
    on("pointerdown", (event) => {
      drag = { from: [event.clientX, event.clientY], middle: this.middle, moved: false };
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      this.canvas.title = items[this.itemAt(event)]?.name ?? "";
      if (!drag || !event.buttons) return;
      const shift = [event.clientX - drag.from[0], event.clientY - drag.from[1]];
      drag.moved ||= Math.hypot(...shift) > DRAG_PIXELS;
      this.moveTo(drag.middle.map((value, axis) => value - (100 * shift[axis]) / this.size[axis] / this.zoom));
    });
    on("click", (event) => drag?.moved || choose(this.itemAt(event)));
    on("wheel", (event) => {
      if (!event.ctrlKey) return; // A pinch on a touchpad counts as Ctrl.
      event.preventDefault();
      const fixed = [event.offsetX, event.offsetY].map((offset, axis) => offset / this.size[axis] - 0.5);
      this.zoomBy(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), fixed);
    });
    on("keydown", (event) => {
      const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(factor || ARROWS[event.key])) return;
      event.preventDefault();
      if (factor) this.zoomBy(factor);
      else choose(this.itemTowards(ARROWS[event.key]));
    });
  }
}
