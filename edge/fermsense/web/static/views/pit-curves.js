// A batch's chart: readings and cleaned curves by depth, the good band, the curve tree and an earlier batch.
import { useApi } from "../lib/api.js";
import { fixed } from "../lib/format.js";
import { chinese, t } from "../lib/language.js";
import { html, useMemo, useState } from "../lib/preact.js";
import { term } from "../lib/words.js";
import { Button, Card, Choice, Notice, Quiet } from "../parts/basics.js";
import { Chart, lineStyle } from "../parts/chart.js";
import { Icon } from "../parts/icons.js";
import { probeOrder } from "../parts/pit-figures.js";
import { exportLink } from "./downloads.js";

const days = (hours) => hours.map((hour) => hour / 24);
const points = ({ time_h, temperature }) => ({ x: days(time_h), y: temperature });

export function Curves({ station, detail, batches }) {
  const [depth, setDepth] = useState(null);
  const [showTree, setShowTree] = useState(false);
  const [rival, setRival] = useState("");
  const compared = useApi(rival && "pit", { station, batch: rival }, 0);
  const order = probeOrder(detail.probes.map(({ name }) => name));
  // The band, the tree and the comparison are for one probe: the chosen one, or else the middle one.
  const focus = detail.probes.find(({ name }) => name === (depth ?? order[0]));
  const traces = useMemo(
    () => focus && tracesOf(depth === null ? detail.probes : [focus], focus, order, compared.data),
    [detail, depth, showTree, compared.data, chinese],
  );
  const title = t("Temperature", "温度曲线");
  if (!focus) {
    return html`<${Card} title=${title}><${Quiet}>${t("The curves begin after the batch's first full hour.", "批次满一小时后开始显示曲线。")}<//><//>`;
  }

  const depths = [[null, t("All", "全部")], ...detail.probes.map(({ name }) => [name, term(name)])];
  const rivals = batches.filter((batch) => batch.end && batch.name !== detail.batch.name);
  const compare = t("Compare with…", "对比批次…");
  return html`
    <${Card} title=${title} aside=${order.length > 1 && html`<${Choice} options=${depths} value=${depth} onChange=${setDepth} />`}>
      <${Chart} traces=${traces} xLabel=${t("Day", "发酵天数")} yLabel="°C" format=${fixed} overlay=${showTree ? (pen) => drawTree(pen, focus.tree) : null} />
      ${compared.error && html`<${Notice}>${compared.error.message}<//>`}
      <div class="actions">
        <${Button} aria-pressed=${String(showTree)} onClick=${() => setShowTree(!showTree)}>${t("Curve tree", "曲线树")}<//>
        ${rivals.length > 0 && html`
          <select aria-label=${compare} onChange=${(event) => setRival(event.target.value)}>
            <option value="">${compare}</option>
            ${rivals.map(({ name, outcomes }) => html`
              <option key=${name} value=${name}>${name}${outcomes?.yield != null && ` · ${fixed(outcomes.yield)} %`}</option>`)}
          </select>`}
        <a class="button" href=${exportLink("curves", { station, batch: detail.batch.name })} download=""><${Icon} name="download" />CSV</a>
      </div>
    <//>`;
}

function tracesOf(probes, focus, order, rival) {
  const suffix = order.length > 1 ? t(` (${term(focus.name)})`, `（${term(focus.name)}）`) : "";
  const style = ({ name }) => lineStyle(order.indexOf(name));
  const rivalCurve = rival?.probes.find(({ name }) => name === focus.name)?.cleaned;
  const rejected = probes.filter((probe) => probe.rejected.time_h.length);
  const { band } = focus;
  return [
    band && { label: t("good batches", "优质批次区间") + suffix, mark: "band", colour: "band", x: days(band.time_h), low: band.low, high: band.high },
    ...probes.map((probe) => ({
      ...points(probe.readings), ...style(probe), mark: "dots", label: probe === focus && t("hourly readings", "逐小时读数"),
    })),
    ...rejected.map((probe, index) => ({
      ...points(probe.rejected), mark: "crosses", colour: "critical", label: index === 0 && t("rejected", "已剔除"),
    })),
    rivalCurve && { ...points(rivalCurve), label: rival.batch.name + suffix, colour: "quiet", width: 1.5, dash: [5, 3] },
    ...probes.map((probe) => probe.cleaned && { ...points(probe.cleaned), ...style(probe), label: term(probe.name) }),
  ].filter(Boolean);
}

/** Each chord, and a mark where the curve is farthest from it. */
function drawTree(pen, tree) {
  const place = ([hour, temperature], offset) => pen.at([hour / 24, temperature], offset);
  tree.forEach((chord, index) => {
    if (!chord) return;
    const width = [1.8, 1.2, 0.8][Math.floor(Math.log2(index + 1))];
    pen.line(place(chord.start), place(chord.end), "ink", width);
    pen.line(place(chord.apex, [0, -5]), place(chord.apex, [0, 5]), "ink", 1.5);
    pen.text(place(chord.apex, [0, chord.height > 0 ? -14 : 14]), `h${index + 1}`, "ink");
  });
}
