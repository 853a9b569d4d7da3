// The spectrometer's bench: the next step, a sample's spectrum and results, and the earlier samples.
import { useApi } from "../lib/api.js";
import { listed, localTime, NONE } from "../lib/format.js";
import { chinese, t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { translate } from "../lib/messages.js";
import { html, useMemo, useState } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { statusName, term } from "../lib/words.js";
import { Badge, Button, Card, Facts, Notice, Pending, Quiet, Simulated, Table } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { More } from "../parts/more.js";
import { Notes } from "../parts/notes.js";
import { ResultReadout, resultText } from "../parts/result.js";
import { addPacking, canFillCharge, fillCharge, labelSample, setDiscarded } from "../parts/sample-forms.js";
import { StationHeading } from "../parts/station.js";
import { Checks, Guide } from "./bench-guide.js";

export function Bench({ state, route }) {
  const name = route.sample ?? state.sample?.name;
  const stamp = `${live.stamp(Infinity)}/${JSON.stringify(state.sample)}`;
  const answer = useApi(name && "sample", { station: state.id, sample: name }, stamp);
  return html`
    <div class="page">
      <${StationHeading} state=${state} subtitle=${translate(state.instrument ?? "")} />
      ${state.problem && html`<${Notice} tone="critical">${translate(state.problem)}<//>`}
      <div class="columns bench">
        <${Guide} state=${state} />
        <div class="stack">
          ${name ? html`<${Pending} answer=${answer} />` : html`<${Card}><${Quiet}>${t("Nothing has been scanned yet.", "还没有扫描过样品。")}<//><//>`}
          ${answer.data && html`<${Sample} state=${state} spectra=${answer.data} />`}
        </div>
      </div>
      <${History} state=${state} shown=${name} stamp=${stamp} />
      <div class="columns"><${Checks} state=${state} /><${Notes} station=${state.id} /></div>
    </div>`;
}

const answered = (result) => result.prediction != null;

function Sample({ state, spectra }) {
  const { sample, wavelengths: x, packings, mean } = spectra;
  const traces = useMemo(() => [
    ...(packings.length > 1 ? packings : []).map((y, index) => ({ x, y, colour: "quiet", width: 0.8, label: index === 0 && t("packings", "各次装样") })),
    { x, y: mean, colour: "line-0", label: packings.length > 1 && t("mean", "平均") },
  ], [spectra, chinese]);
  const { results = [], labels = {}, scans = [] } = sample;
  // Where some models answer, those for other materials only get a line.
  const [shown, silent] = results.some(answered) ? [results.filter(answered), results.filter((each) => !answered(each))] : [results, []];
  return html`
    <${Card} title=${html`${sample.name} <${Simulated} when=${sample.simulated} />`} aside=${html`<small class="quiet">${localTime(sample.time)}</small>`}>
      ${sample.discarded && html`<${Notice}>${t("Discarded: it is left out of downloads and training.", "已作废：不会用于下载和训练。")}<//>`}
      ${sample.doubt && html`<${Notice}>${translate(sample.doubt)}<//>`}
      ${scans.length < sample.repacks && html`
        <${Quiet}>${t(`${scans.length} of ${sample.repacks} packings are done.`, `已完成 ${scans.length} 次装样，共需 ${sample.repacks} 次。`)}<//>`}
      <div class="readouts">${shown.map((result) => html`<${ResultReadout} result=${result} />`)}</div>
      ${silent.length > 0 && html`
        <small class="quiet">${listed(silent.map((each) => `${term(each.target)}${t(": ", "：")}${statusName(each.status)}`))}</small>`}
      <${Chart} traces=${traces} height=${220} xLabel=${t("Wavelength, nm", "波长 nm")} yLabel=${t("Absorbance", "吸光度")} />
      <${Facts} facts=${[
        ...Object.entries(labels).map(([name, value]) => [t(`${term(name)}, labelled`, `${term(name)}（标注）`), term(String(value))]),
        sample.charged && [t("Filled in the charge of", "已写入入窖条件"), sample.charged],
      ]} />
      <div class="actions">
        <${Button} onClick=${() => labelSample(state, sample)}>${t("Label", "标注")}<//>
        ${canFillCharge(sample) && html`<${Button} onClick=${() => fillCharge(state.id, sample)}>${t("Use as a charge", "写入入窖条件")}<//>`}
        <${Button} onClick=${() => addPacking(state.id, sample)}>${t("Add a packing", "追加装样")}<//>
        <${Button} onClick=${() => setDiscarded(state.id, sample, !sample.discarded)}>${sample.discarded ? t("Restore", "恢复") : t("Discard", "作废")}<//>
      </div>
    <//>`;
}

function outcome({ results = [], discarded }) {
  if (discarded) return html`<${Badge}>${t("discarded", "已作废")}<//>`;
  if (!results.some(answered)) return results.length ? html`<${Badge} tone="warning">${statusName(results[0].status)}<//>` : NONE;
  return results.filter(answered).map((each) => `${term(each.target)} ${resultText(each)}`).join(" · ");
}

function History({ state, shown, stamp }) {
  const [limit, setLimit] = useState(8);
  const samples = useApi("samples", { station: state.id, limit }, stamp).data;
  if (!samples?.length) return null;
  const header = [t("Sample", "样品"), t("Scanned", "扫描时间"), t("Result", "结果"), t("Labels", "标注")];
  const rows = samples.map((sample) => [
    html`<a href=${link("station", { station: state.id, sample: sample.name })} aria-current=${String(sample.name === shown)}>${sample.name}</a>`,
    localTime(sample.time),
    html`${outcome(sample)} <${Simulated} when=${!state.simulated && sample.results?.some((each) => each.simulated)} />`,
    listed(Object.entries(sample.labels ?? {}).map(([name, value]) => `${term(name)} ${term(String(value))}`)),
  ]);
  return html`
    <${Card} title=${t("Samples", "样品记录")}>
      <${Table} header=${header} rows=${rows} />
      <${More} shown=${samples.length} limit=${limit} setLimit=${setLimit} />
    <//>`;
}
