// Points on a canvas that zooms and pans, with thumbnails where there is room.

const MARGIN = 44;
const MOST_ZOOM = 200;
const REACH = 12;

/** It paints no ground and only colours that suit both themes, so a change of theme needs nothing. */
export class MapCanvas {
  points = [];
  images = new Map();
  // The place at the centre, from 0 to 1, and the magnification.
  camera = { x: 0.5, y: 0.5, zoom: 1 };
  hasThumbnails = true;

  constructor(canvas, painted, signal) {
    Object.assign(this, { canvas, painted });
    const watcher = new ResizeObserver(() => this.changed());
    watcher.observe(canvas);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  /** With `only`, the other groups fade and cannot be picked. */
  show(groups, only) {
    const styled = (each) => {
      const style = { ...each, path: new Path2D(each.outline) };
      return each.points.map((point) => Object.assign(point, { style }));
    };
    this.points = groups.filter((each) => !only || each === only).flatMap(styled);
    // Larger points go on top and get thumbnails first. An id ends in a hash, so no tag is favoured.
    const lot = ({ id }) => parseInt(id.slice(-8), 16);
    this.points.sort((a, b) => b.style.radius - a.style.radius || lot(a) - lot(b));
    this.faded = groups.filter((each) => only && each !== only).flatMap(styled);
    this.current = this.layout = null;
    this.changed();
  }

  get span() {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth, clientHeight].map((length) => Math.max(1, length - 2 * MARGIN) * this.camera.zoom);
  }

  /** A function from a point to its place in the canvas, in CSS pixels. */
  projection() {
    const [[across, down], { clientWidth, clientHeight }, { x, y }] = [this.span, this.canvas, this.camera];
    return (point) => [(point.x - x) * across + clientWidth / 2, (point.y - y) * down + clientHeight / 2];
  }

  pan(right, downward) {
    const [across, down] = this.span;
    const within = (value) => Math.min(1, Math.max(0, value));
    Object.assign(this.camera, { x: within(this.camera.x - right / across), y: within(this.camera.y - downward / down) });
    this.changed();
  }

  /** What is at `about`, the centre by default, stays where it is. */
  zoom(factor, about) {
    const before = this.camera.zoom;
    this.camera.zoom = Math.min(MOST_ZOOM, Math.max(1, before * factor));
    const centre = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    this.pan(...centre.map((middle, axis) => ((about ?? centre)[axis] - middle) * (1 - this.camera.zoom / before)));
  }

  reset() {
    this.camera = { x: 0.5, y: 0.5, zoom: 1 };
    this.changed();
  }

  /** The picture under a place: a thumbnail, or else a point within reach. */
  at([x, y]) {
    const covering = this.boxes?.find(({ left, top, size }) => x >= left && x <= left + size && y >= top && y <= top + size);
    return covering?.point ?? this.least(([px, py]) => Math.hypot(px - x, py - y), REACH);
  }

  /** The next picture in a direction, or with none current the one nearest to the centre. */
  toward([right, down]) {
    if (!this.current) return this.least(([x, y]) => Math.hypot(x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2));
    const [fromX, fromY] = this.projection()(this.current);
    return this.least(([x, y]) => {
      const [ahead, aside] = [(x - fromX) * right + (y - fromY) * down, (x - fromX) * down + (y - fromY) * right];
      return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
    });
  }

  least(costAt, limit = Infinity) {
    const project = this.projection();
    let best;
    for (const point of this.points) {
      const cost = costAt(project(point));
      if (cost < limit) [best, limit] = [point, cost];
    }
    return best;
  }

  bringIntoView(point) {
    const lengths = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.pan(...this.projection()(point).map((at, axis) => Math.min(lengths[axis] - MARGIN, Math.max(MARGIN, at)) - at));
  }

  changed() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.paint();
      this.painted();
    });
  }

  /** Chosen over the whole map and in steps of zoom, so that they do not flicker as it moves. */
  thumbnailed() {
    const step = 2 ** (Math.floor(2 * Math.log2(this.camera.zoom)) / 2);
    const [across, down] = this.span.map((length) => Math.round((length / this.camera.zoom) * step));
    const key = `${across} ${down}`;
    if (this.layout?.key === key) return this.layout;
    const size = Math.min(96, (this.canvas.clientWidth < 600 ? 36 : 48) * step ** 0.35);
    // Coloured points need room to be seen between the pictures.
    const apart = size * (this.points[0]?.style.name && step < 4 ? 1.55 : 1.12);
    const cells = new Map();
    for (const point of this.points) {
      const [x, y] = [(point.x * across) / apart, (point.y * down) / apart];
      const cell = (right, below) => `${Math.floor(x) + right} ${Math.floor(y) + below}`;
      const overlaps = (other) => other && Math.abs(other.x - x) < 1 && Math.abs(other.y - y) < 1;
      if (![-1, 0, 1].some((right) => [-1, 0, 1].some((below) => overlaps(cells.get(cell(right, below)))))) cells.set(cell(0, 0), { x, y, point });
    }
    return (this.layout = { key, size, points: [...cells.values()].map((each) => each.point) });
  }

  image({ thumbnail }) {
    if (!this.images.has(thumbnail)) this.images.set(thumbnail, Object.assign(new Image(), { onload: () => this.changed(), src: thumbnail }));
    return this.images.get(thumbnail);
  }

  paint() {
    const { canvas } = this;
    const [width, height, density] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    [canvas.width, canvas.height] = [width * density, height * density];
    const pen = canvas.getContext("2d");
    const project = this.projection();
    const isVisible = ([x, y]) => x > -MARGIN && y > -MARGIN && x < width + MARGIN && y < height + MARGIN;
    function mark({ style }, [x, y], radius = style.radius) {
      pen.setTransform(radius * density, 0, 0, radius * density, x * density, y * density);
      pen.fillStyle = style.colour;
      pen.fill(style.path);
      pen.setTransform(density, 0, 0, density, 0, 0);
    }
    for (const [points, alpha] of [[this.faded ?? [], 0.16], [this.points.toReversed(), 0.9]]) {
      pen.globalAlpha = alpha;
      for (const point of points) if (isVisible(project(point))) mark(point, project(point));
    }
    Object.assign(pen, { globalAlpha: 1, imageSmoothingQuality: "high" });
    this.boxes = [];
    const { size, points } = this.hasThumbnails ? this.thumbnailed() : { points: [] };
    for (const point of points.filter((each) => isVisible(project(each)))) {
      const image = this.image(point);
      if (!image.naturalWidth) continue;
      const [left, top] = project(point).map((at) => at - size / 2);
      const side = Math.min(image.naturalWidth, image.naturalHeight);
      this.boxes.push({ point, left, top, size });
      pen.save();
      pen.beginPath();
      pen.roundRect(left, top, size, size, 5);
      pen.clip();
      pen.drawImage(image, (image.naturalWidth - side) / 2, (image.naturalHeight - side) / 2, side, side, left, top, size, size);
      if (point.style.name) {
        Object.assign(pen, { strokeStyle: point.style.colour, lineWidth: 5, fillStyle: "#fff" }).stroke();
        pen.fillRect(left, top, 16, 16);
        mark(point, [left + 8, top + 8], Math.min(6, point.style.radius));
      }
      pen.restore();
    }
    if (!this.current) return;
    const box = this.boxes.find((each) => each.point === this.current);
    const reach = box ? size / 2 + 2 : 10;
    pen.beginPath();
    pen.roundRect(...project(this.current).map((at) => at - reach), 2 * reach, 2 * reach, box ? 7 : reach);
    for (const [strokeStyle, lineWidth] of [["#111", 5], ["#fff", 2.5]]) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}
