// One reactor: the estimate with its interval, the lab samples, and the inputs.
import { useApi } from "../lib/api.js";
import { ago, compact, fixed, localTime } from "../lib/format.js";
import { chinese, t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { html, useMemo, useState } from "../lib/preact.js";
import { faultName, term } from "../lib/words.js";
import { Badge, Button, Card, Choice, Facts, Pending, Quiet, Readout, Simulated, Table } from "../parts/basics.js";
import { correctBatch } from "../parts/batch-forms.js";
import { Chart } from "../parts/chart.js";
import { openForm } from "../parts/form.js";
import { More } from "../parts/more.js";
import { Notes } from "../parts/notes.js";
import { ResultReadout, resultText } from "../parts/result.js";
import { BatchList, batchLine, batchTimes, EarlierBatch, StartOrEnd, StationHeading } from "../parts/station.js";
import { hourName } from "./tiles.js";

const enterLabValue = ({ id: station, target, unit }) => openForm({
  title: t(`Lab sample of ${station}`, `${station} 化验值`),
  fields: [
    { name: "value", type: "number", label: term(target), unit, required: true },
    { name: "sampled", type: "time", label: t("Sampled at", "取样时间"), hint: t("When it was drawn, not when the result came. Leave empty for now.", "填写取样而非出结果的时间；留空表示现在。") },
  ],
  submit: (fields) => command("add_lab_value", { station, ...fields }),
});

const removeLabValue = (station, { id, value, sampled }) => openForm({
  title: t("Remove this lab value?", "删除这条化验值？"),
  text: `${value} · ${localTime(sampled)}`,
  action: t("Remove", "删除"),
  done: t("Removed", "已删除"),
  submit: () => command("remove_lab_value", { station, id }),
});

export function Reactor({ state, route }) {
  const [hours, setHours] = useState(null);
  const stamp = `${live.stamp(300)}/${JSON.stringify(state.batch)}`;
  const answer = useApi("reactor", { station: state.id, batch: route.batch, hours }, stamp);
  const batches = useApi("batches", { station: state.id, limit: 500 }, stamp).data;
  const { batch, trace } = answer.data ?? {};
  const spans = [[null, t("Batch", "整批")], [168, t("7 days", "7 天")], [24, t("24 h", "24 小时")], [6, t("6 h", "6 小时")]];
  return html`
    <div class="page">
      <${StationHeading} state=${state} subtitle=${batchLine(state, hourName(state))}>
        <${StartOrEnd} state=${state} />
        ${state.batch && html`
          <${Button} kind=${state.running ? "primary" : ""} icon="plus" onClick=${() => enterLabValue(state)}>${t("Lab sample", "录入化验值")}<//>`}
      <//>
      <${Now} state=${state} />
      ${batch && html`<${EarlierBatch} state=${state} batch=${batch} />`}
      <${Card} title=${term(state.target)} aside=${html`<${Choice} options=${spans} value=${hours} onChange=${setHours} />`}>
        <${Pending} answer=${answer} />
        ${answer.data && html`<${Estimates} trace=${trace} unit=${state.unit} />`}
      <//>
      <${Inputs} state=${state} trace=${trace} />
      <div class="columns">
        <div class="stack">
          ${trace && html`<${LabValues} state=${state} lab=${trace.lab} />`}
          <${Notes} station=${state.id} />
        </div>
        <div class="stack">
          ${batch && html`
            <${Card} title=${html`${t("Batch", "批次")} ${batch.name} <${Simulated} when=${batch.simulated} />`}>
              <${Facts} facts=${batchTimes(batch)} />
              <div class="actions"><${Button} onClick=${() => correctBatch(state.id, batch)}>${t("Correct", "更正")}<//></div>
            <//>`}
          <${BatchList} state=${state} batches=${batches} shown=${batch} />
        </div>
      </div>
    </div>`;
}

const Doubted = () => html`<${Badge} tone="warning">${t("ignored: mistyped?", "疑似误录，未采用")}<//>`;

function Now({ state }) {
  const [lab] = state.lab ?? [];
  return html`
    <div class="readouts wide">
      ${state.result && html`
        <${ResultReadout} result=${state.result} name=${t("Estimate", "估计值")}>
          <span>${ago(live.age(state, state.result_age_s))}</span>
          ${state.corrected && html`<span>${t("corrected by lab values", "已按化验值校正")}</span>`}
          ${state.shadow && html`<span>${t("shadow model: ", "影子模型：")}${resultText(state.shadow)}</span>`}
        <//>`}
      ${lab && html`
        <${Readout} name=${t("Latest lab value", "最近化验值")} value=${compact(lab.value)} unit=${state.unit}>
          <span>${t("sampled ", "取样于 ")}${ago(live.since(lab.sampled))}</span>${lab.doubted && html`<${Doubted} />`}
        <//>`}
    </div>`;
}

function Estimates({ trace, unit }) {
  const traces = useMemo(() => {
    const [x, lab] = [trace?.time_h, trace?.lab ?? []];
    const estimated = trace?.prediction.some((value) => value != null);
    return [
      estimated && { label: t("90 % interval", "90% 预测区间"), mark: "band", colour: "interval", x, low: trace.low, high: trace.high },
      estimated && { label: t("estimate", "估计值"), colour: "line-0", x, y: trace.prediction },
      lab.length && { label: t("lab values", "化验值"), mark: "rings", colour: "line-1", x: lab.map((each) => each.time_h), y: lab.map((each) => each.value) },
    ].filter(Boolean);
  }, [trace, chinese]);
  if (!traces.length) return html`<${Quiet}>${t("There is no estimate or lab value for this time.", "这段时间没有估计值或化验值。")}<//>`;
  return html`<${Chart} traces=${traces} height=${300} xLabel=${t("Hour of the batch", "培养时间（小时）")} yLabel=${unit} />`;
}

const Inputs = ({ state, trace }) => html`
  <div class="readouts inputs">
    ${Object.entries(state.inputs ?? {}).map(([name, { value, unit, fault, warning, outside, age_s }]) => html`
      <${Readout} key=${name} name=${term(name)} value=${compact(value)} unit=${unit} fault=${fault && faultName(fault)}>
        <span>${ago(live.age(state, age_s))}</span>
        ${outside && html`<${Badge} tone="warning">${t("unlike training", "超出训练范围")}<//>`}
        ${warning && html`<${Badge} tone="warning">${warning}<//>`}
        <${InputChart} x=${trace?.time_h} y=${trace?.inputs[name]} />
      <//>`)}
  </div>`;

function InputChart({ x, y }) {
  const traces = useMemo(() => [{ x, y, colour: "line-3", width: 1.5 }], [y]);
  return y?.length > 1 ? html`<${Chart} traces=${traces} height=${96} legend=${false} />` : null;
}

function LabValues({ state, lab }) {
  const [limit, setLimit] = useState(5);
  const doubted = (state.lab ?? []).filter((each) => each.doubted).map((each) => each.id);
  const header = [t("Sampled", "取样时间"), t("Hour", "小时"), state.unit || t("Value", "数值"), ""];
  const rows = [...lab].reverse().slice(0, limit).map((each) => [
    localTime(each.sampled).slice(5),
    fixed(each.time_h),
    html`${doubted.includes(each.id) && html`<${Doubted} /> `}<b>${each.value}</b>`,
    html`<${Button} kind="plain" onClick=${() => removeLabValue(state.id, each)}>${t("Remove", "删除")}<//>`,
  ]);
  return html`
    <${Card} title=${t("Lab samples", "化验记录")}>
      ${rows.length ? html`<${Table} header=${header} rows=${rows} numeric=${1} />` : html`<${Quiet}>${t("None yet.", "暂无记录。")}<//>`}
      <${More} shown=${lab.length - 1} limit=${limit} setLimit=${setLimit} />
    <//>`;
}
