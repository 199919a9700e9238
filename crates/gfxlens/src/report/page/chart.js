// uPlot in the page's colours and at the width of its place.

const charts = new Map();
const CHART_FONT = "11px system-ui, sans-serif";

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const redrawCharts = () => charts.forEach((plot) => plot.redraw(false));

const resizer = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    const plot = charts.get(target);
    plot?.setSize({ width: Math.floor(contentRect.width), height: plot.height });
  }
});

function dropDetachedCharts() {
  for (const [host, plot] of charts) {
    if (host.isConnected) continue;
    resizer.unobserve(host);
    plot.destroy();
    charts.delete(host);
  }
  tooltip.hidden = true;
}

const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((ten) => [ten, 2 * ten, 5 * ten]);

function axis(more) {
  const line = { stroke: () => color("line"), width: 1 };
  const look = {
    stroke: () => color("faint"),
    font: CHART_FONT,
    labelFont: CHART_FONT,
    labelSize: 16,
  };
  const values = (_, splits) => splits.map(number);
  return {
    ...look,
    grid: line,
    ticks: { show: false },
    size: 24,
    gap: 4,
    incrs: WHOLE_STEPS,
    values,
    ...more,
  };
}

/**
 * `describe(x, y)` gives the lines of the tooltip and `onClick(x, y)` answers a click. `onStep` answers an
 * arrow key with -1 or 1. `under` and `over` get a pen, to draw below and above the series.
 */
function chart(
  title,
  { describe, onClick, onStep, under, over, hooks, cursor, ...options },
  points,
) {
  const host = el(".chart", { role: "img", ariaLabel: title });
  if (onStep) Object.assign(host, { tabIndex: 0, onkeydown: arrowKeys(onStep) });
  const drawing = (draw) => (plot) => draw && withPen(plot, draw);
  const hover = (plot) => {
    const { left, top } = plot.cursor;
    if (!plot.over.matches(":hover")) return;
    const box = plot.over.getBoundingClientRect();
    showTooltip(
      box.left + left,
      box.top + top,
      left >= 0 && describe(plot.posToVal(left, "x"), plot.posToVal(top, "y")),
    );
  };
  const whole = {
    width: 300,
    padding: [10, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, ...cursor },
    hooks: { drawAxes: [drawing(under)], draw: [drawing(over)], setCursor: [hover], ...hooks },
    ...options,
  };
  const plot = new uPlot(whole, points, host);
  plot.over.onmouseleave = () => showTooltip();
  plot.over.onclick = (event) =>
    onClick?.(plot.posToVal(event.offsetX, "x"), plot.posToVal(event.offsetY, "y"));
  charts.set(host, plot);
  resizer.observe(host);
  return { host, plot };
}

/** The pen takes places in the chart's units, and sizes in CSS pixels. */
function withPen(plot, draw) {
  const { ctx, bbox } = plot;
  const [x, y] = ["x", "y"].map((scale) => (value) => plot.valToPos(value, scale, true));
  const pixel = uPlot.pxRatio;
  const colors = {};
  const use = (name) => (ctx.fillStyle = colors[name] ??= color(name));
  const { min, max } = plot.scales.x;
  ctx.save();
  ctx.font = CHART_FONT.replace(/\d+/, (size) => size * pixel);
  ctx.textBaseline = "middle";
  draw({
    unitWidth: (x(1) - x(0)) / pixel,
    box(name, [from, to], [bottom, top], gap = 0) {
      if (to <= min || from >= max) return;
      const [left, right] = [x(Math.max(from, min)), x(Math.min(to, max))];
      use(name);
      ctx.fillRect(
        left,
        y(top),
        Math.max(right - left - gap * pixel, pixel / 2),
        y(bottom) - y(top),
      );
    },
    level(name, value) {
      use(name);
      for (let at = 0; at < bbox.width; at += 8 * pixel)
        ctx.fillRect(bbox.left + at, y(value), 5 * pixel, pixel);
    },
    dot(name, at, value) {
      for (const [fill, radius] of [
        ["card", 6.5],
        [name, 4.5],
      ]) {
        if (at < min || at > max) return;
        use(fill);
        ctx.beginPath();
        ctx.arc(x(at), y(value), radius * pixel, 0, 2 * Math.PI);
        ctx.fill();
      }
    },
    text(name, text, at, value, align = "center", [right, up] = [0, 0]) {
      if (at < min || at > max) return;
      use(name);
      ctx.textAlign = align;
      ctx.fillText(text, x(at) + right * pixel, y(value) - up * pixel);
    },
  });
  ctx.restore();
}
