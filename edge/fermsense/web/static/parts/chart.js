// Charts, on uPlot. A trace is { label, x, y, colour, dash, width, mark } or, for a band, has low and high.
// Its mark is line, dots, rings, crosses or band, and its colour names a CSS variable.
import { compact } from "../lib/format.js";
import { html, useEffect, useRef, useState } from "../lib/preact.js";

// Lines differ in their dashes as well as their colours.
const DASHES = [[], [9, 4], [2, 4], [12, 4, 2, 4]];
export const lineStyle = (index) => ({ colour: `line-${index % 6}`, dash: DASHES[index % DASHES.length] });

const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const dark = matchMedia("(prefers-color-scheme: dark)");

/** It is drawn again when `traces` is another array, so make that with useMemo. */
export function Chart({ traces, xLabel, yLabel, height = 340, legend = true, format = compact, overlay }) {
  const holder = useRef();
  const [pointer, setPointer] = useState(null);
  useEffect(() => {
    const size = () => ({ width: holder.current.clientWidth, height: innerWidth < 600 ? Math.min(height, 280) : height });
    const plot = draw(holder.current, traces, { ...size(), overlay, setPointer });
    const resized = new ResizeObserver(() => holder.current && plot.setSize(size()));
    resized.observe(holder.current);
    return () => {
      resized.disconnect();
      plot.destroy();
    };
  }, [traces, dark.matches]);

  const readAt = (trace) => {
    const value = pointer != null && (trace.mark ?? "line") === "line" ? valueAt(trace, pointer) : null;
    return value != null && html` <b>${format(value)}</b>`;
  };
  return html`
    <figure class="chart">
      ${yLabel && html`<div class="axis-label">${yLabel}</div>`}
      <div ref=${holder} role="img" aria-label=${yLabel}></div>
      ${xLabel && html`<div class="axis-label x">${xLabel}${pointer != null && html` <b>${compact(pointer)}</b>`}</div>`}
      ${legend && html`
        <figcaption>
          ${traces.filter((trace) => trace.label).map((trace) => html`
            <span><${Swatch} ...${trace} />${trace.label}${readAt(trace)}</span>`)}
        </figcaption>`}
    </figure>`;
}

function valueAt({ x, y }, at) {
  return at < x[0] ? null : y[x.findIndex((each) => each >= at)];
}

function Swatch({ mark = "line", colour, dash = [] }) {
  const shapes = {
    line: html`<path d="M1 7h26" stroke-width="2.5" stroke-dasharray=${dash.join(" ")} />`,
    dots: html`<path d="M6 9h.1M14 5h.1M22 8h.1" stroke-width="3.5" stroke-linecap="round" />`,
    rings: html`<circle cx="14" cy="7" r="4" fill="none" stroke-width="2" />`,
    crosses: html`<path d="M10 3l8 8M18 3l-8 8" stroke-width="2" />`,
    band: html`<path d="M1 7h26" stroke-width="12" />`,
  };
  return html`<svg viewBox="0 0 28 14" class="swatch" style=${{ stroke: `var(--${colour})` }}>${shapes[mark]}</svg>`;
}

function draw(holder, traces, { width, height, overlay, setPointer }) {
  const [tables, series, bands] = [[], [{}], []];
  for (const trace of traces) {
    if (trace.mark === "band") {
      bands.push({ series: [series.length, series.length + 1], fill: css(trace.colour) });
      series.push(...[0, 1].map(() => ({ stroke: "transparent", points: { show: false } })));
      tables.push([trace.x, trace.high, trace.low]);
    } else {
      series.push(seriesOf(trace));
      tables.push([trace.x, trace.y]);
    }
  }
  const axis = { stroke: css("quiet"), font: `12px ${css("font")}`, grid: { stroke: css("grid"), width: 1 }, ticks: { show: false } };
  const labels = (_, ticks) => ticks.map((tick) => String(Number(tick.toPrecision(7))));
  const crosses = traces.filter((trace) => trace.mark === "crosses");
  const options = {
    width, height, series, bands,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false } },
    scales: { x: { time: false } },
    axes: [
      { ...axis, size: 26, values: labels },
      { ...axis, values: labels, space: 24, size: (_, texts) => 14 + 7 * Math.max(2, ...(texts ?? []).map((text) => text.length)) },
    ],
    hooks: {
      draw: [(plot) => paint(plot, (pen) => [crosses.forEach((trace) => drawCrosses(pen, trace)), overlay?.(pen)])],
      setCursor: [(plot) => setPointer(plot.cursor.idx == null ? null : plot.data[0][plot.cursor.idx])],
    },
  };
  return new uPlot(options, uPlot.join(tables), holder);
}

function seriesOf({ mark = "line", colour, dash = [], width = 2.2, x }) {
  const stroke = css(colour);
  const points = {
    line: { show: x.length === 1 },
    dots: { show: true, size: 3, width: 0, fill: `${stroke}66` },
    rings: { show: true, size: 10, width: 2, fill: css("card") },
    crosses: { show: false },
  }[mark];
  const scaled = dash.map((length) => length * devicePixelRatio);
  // Rejected readings may lie anywhere, and must not flatten the curves.
  return { stroke, points, width, auto: mark !== "crosses", dash: scaled, ...(mark !== "line" && { paths: () => null }) };
}

/** Lends `work` a pen that draws in the data's units, within the plot's frame. */
function paint(plot, work) {
  const { ctx, bbox } = plot;
  const at = ([x, y], [right, down] = [0, 0]) => [
    plot.valToPos(x, "x", true) + right * devicePixelRatio,
    plot.valToPos(y, "y", true) + down * devicePixelRatio,
  ];
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.setLineDash([]);
  work({
    at,
    range: plot.scales.y,
    line(from, to, colour, width) {
      Object.assign(ctx, { strokeStyle: css(colour), lineWidth: width * devicePixelRatio });
      ctx.beginPath();
      ctx.moveTo(...from);
      ctx.lineTo(...to);
      ctx.stroke();
    },
    text(where, text, colour) {
      const font = `600 ${12 * devicePixelRatio}px ${css("font")}`;
      Object.assign(ctx, { fillStyle: css(colour), font, textAlign: "center", textBaseline: "middle" });
      ctx.fillText(text, ...where);
    },
  });
  ctx.restore();
}

const CROSS = [[[-3, -3], [3, 3]], [[-3, 3], [3, -3]]];
const arrowhead = (inwards) => [-4, 4].map((side) => [[0, inwards], [side, 6 * inwards]]);

/** A point beyond the frame becomes an arrowhead at its edge. */
function drawCrosses(pen, { x, y, colour }) {
  x.forEach((each, index) => {
    const shown = Math.min(Math.max(y[index], pen.range.min), pen.range.max);
    const strokes = shown === y[index] ? CROSS : arrowhead(Math.sign(y[index] - shown));
    for (const [from, to] of strokes) pen.line(pen.at([each, shown], from), pen.at([each, shown], to), colour, 1.4);
  });
}
