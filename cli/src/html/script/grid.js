// A canvas of coloured cells with a cursor for the pointer and the arrow keys, and its colours.

const RAMPS = {
  amount: {
    light: [[236, 242, 250], [110, 165, 220], [45, 85, 175], [35, 20, 90]],
    dark: [[34, 44, 64], [45, 100, 175], [90, 190, 205], [245, 245, 170]],
  },
  deviation: {
    light: [[33, 102, 172], [135, 185, 220], [241, 241, 240], [245, 150, 100], [185, 25, 40]],
    dark: [[110, 180, 255], [50, 100, 160], [40, 47, 59], [185, 90, 50], [255, 150, 110]],
  },
};

const stopsOf = (ramp) => ramp[isDark() ? "dark" : "light"];

/** The colour at `position`, from 0 to 1. */
function shade(ramp, position) {
  const stops = stopsOf(ramp);
  const along = clamp(position, 0, 1) * (stops.length - 1);
  const at = Math.min(Math.floor(along), stops.length - 2);
  return stops[at].map((from, channel) => from + (stops[at + 1][channel] - from) * (along - at));
}

function setLegend(node, ramp, low, high) {
  const stops = stopsOf(ramp).map((stop) => `rgb(${stop})`);
  node.replaceChildren(low, el("i", { style: { background: `linear-gradient(to right, ${stops})` } }), high);
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The canvas has one pixel for each cell, and CSS stretches it. */
class Grid {
  column = 0;
  row = 0;

  /** `describe` gives a cell's tooltip; `activate` answers a click or Enter. */
  constructor(parent, { label, describe, activate = () => {} }) {
    this.describe = describe;
    this.cursor = el("div", { class: "cursor", hidden: "" });
    this.axis = el("div", { class: "axis" });
    this.canvas = el("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": `${label}. The arrow keys move between cells, by ten with Shift.`,
      onpointermove: (event) => this.point(event),
      onclick: (event) => {
        // The first click of two may have zoomed, so that another cell lies under the pointer.
        if (event.detail > 1) return;
        this.point(event);
        activate(this.column, this.row);
      },
      onkeydown: (event) => {
        if (event.key === "Enter") activate(this.column, this.row);
        if (!ARROWS[event.key]) return;
        event.preventDefault();
        const [right, down] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
        this.moveTo(this.column + right, this.row + down);
      },
      onfocus: () => this.moveTo(this.column, this.row),
      onpointerleave: () => this.leave(),
      onblur: () => this.leave(),
    });
    parent.append(el("div", { class: "grid" }, this.canvas, this.cursor), this.axis);
  }

  /** A cell whose `color` is undefined stays clear. */
  draw({ columns, rows, color, columnName }) {
    Object.assign(this.canvas, { width: columns, height: rows });
    const image = new ImageData(columns, rows);
    for (let at = 0; at < columns * rows; at++) {
      const channels = color(at % columns, Math.floor(at / columns));
      if (channels) image.data.set([...channels, 255], at * 4);
    }
    this.canvas.getContext("2d").putImageData(image, 0, 0);

    const step = Math.ceil(columns / clamp(Math.floor(this.canvas.clientWidth / 90), 1, 10));
    const ticks = Array.from({ length: Math.max(1, Math.round(columns / step)) }, (_, at) =>
      el("span", { style: { left: `${(100 * at * step) / columns}%` } }, columnName(at * step)),
    );
    setChildren(this.axis, ticks);
    this.leave();
  }

  point({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    this.moveTo(
      Math.floor(((clientX - box.left) / box.width) * this.canvas.width),
      Math.floor(((clientY - box.top) / box.height) * this.canvas.height),
    );
  }

  moveTo(column, row) {
    const { width, height } = this.canvas;
    this.column = clamp(column, 0, width - 1);
    this.row = clamp(row, 0, height - 1);
    this.cursor.hidden = false;
    Object.assign(this.cursor.style, {
      left: `${(100 * this.column) / width}%`,
      top: `${(100 * this.row) / height}%`,
      width: `${100 / width}%`,
      height: `${100 / height}%`,
    });
    const box = this.cursor.getBoundingClientRect();
    tooltip.show(this.describe(this.column, this.row), box.left + box.width / 2, box.bottom - 6);
  }

  leave() {
    this.cursor.hidden = true;
    tooltip.hide();
  }
}
