// One pit: its probes now, and a batch's curves, forecast, charge and features.
import { useApi } from "../lib/api.js";
import { ago, compact, fixed, NONE } from "../lib/format.js";
import { chinese, t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { translate } from "../lib/messages.js";
import { html, useMemo } from "../lib/preact.js";
import { faultName, featureName, term } from "../lib/words.js";
import { Button, Card, Facts, Pending, Quiet, Readout, Simulated, Table } from "../parts/basics.js";
import { CHARGE_UNITS, correctBatch, editCharge, editYield } from "../parts/batch-forms.js";
import { Chart } from "../parts/chart.js";
import { Notes } from "../parts/notes.js";
import { ResultReadout, resultText } from "../parts/result.js";
import { BatchList, batchLine, batchTimes, EarlierBatch, StartOrEnd, StationHeading } from "../parts/station.js";
import { dayName, Trend } from "../parts/pit-figures.js";
import { Curves } from "./pit-curves.js";

export function Pit({ state, route }) {
  const stamp = `${live.stamp(3600)}/${JSON.stringify(state.batch)}`;
  const answer = useApi("pit", { station: state.id, batch: route.batch }, stamp);
  const batches = useApi("batches", { station: state.id, limit: 500 }, stamp).data;
  const detail = answer.data?.batch && answer.data;
  const invitation = t("Start a batch to follow its curves. The start may be in the past.", "开始批次后即可查看曲线。开始时间可以填写过去的时间。");
  return html`
    <div class="page">
      <${StationHeading} state=${state} subtitle=${batchLine(state, dayName(state))}>
        ${state.batch?.end && !state.batch.outcomes && html`
          <${Button} onClick=${() => editYield(state.id, state.batch)}>${t("Enter the yield", "录入出酒率")}<//>`}
        <${StartOrEnd} state=${state} />
      <//>
      <div class="readouts">
        ${Object.entries(state.probes ?? {}).map(([name, probe]) => html`<${Probe} state=${state} name=${name} ...${probe} />`)}
        ${state.running && state.result && html`
          <${ResultReadout} result=${state.result} name=${t("Forecast ", "预测") + term(state.result.target).toLowerCase()}>
            ${state.shadow && html`<span>${t("shadow model: ", "影子模型：")}${resultText(state.shadow)}</span>`}
          <//>`}
      </div>
      <${Pending} answer=${answer} />
      ${answer.data && !detail && html`<${Card}><${Quiet}>${invitation}<//><//>`}
      ${detail && html`
        <${EarlierBatch} state=${state} batch=${detail.batch} />
        <${Curves} key=${detail.batch.name} station=${state.id} detail=${detail} batches=${batches ?? []} />`}
      <div class="columns">
        <div class="stack">
          ${detail && html`<${BatchCard} station=${state.id} batch=${detail.batch} />`}
          <${BatchList} state=${state} batches=${batches} shown=${detail?.batch} />
          <${Notes} station=${state.id} />
        </div>
        ${detail && html`<div class="stack"><${Forecasts} detail=${detail} /><${Features} probes=${detail.probes} /></div>`}
      </div>
    </div>`;
}

const Probe = ({ state, name, temperature, fault, age_s, trend_c_per_day: trend, battery_v, signal_dbm }) => html`
  <${Readout} name=${term(name)} value=${fixed(temperature)} unit="°C" fault=${fault && faultName(fault)}>
    ${trend != null && html`<span><${Trend} rate=${trend} /> ${t("°C/day", "°C/天")}</span>`}
    <span>${ago(live.age(state, age_s))}</span>
    ${battery_v != null && html`<span>${t("battery", "电池")} ${fixed(battery_v, 2)} V</span>`}
    ${signal_dbm != null && html`<span>${fixed(signal_dbm, 0)} dBm</span>`}
  <//>`;

function BatchCard({ station, batch }) {
  const charge = Object.entries(CHARGE_UNITS).map(([name, unit]) => {
    const [value, source = "entered"] = [batch.charge?.[name], batch.sources?.[name]];
    const origin = source !== "entered" && html`<small>${translate(source)}</small>`;
    return [term(name), value == null ? NONE : html`${compact(value)} ${unit}${origin}`];
  });
  const outcomes = Object.entries(batch.outcomes ?? {}).map(([name, value]) => [term(name), name === "yield" ? `${value} %` : value]);
  return html`
    <${Card} title=${html`${t("Batch", "批次")} ${batch.name} <${Simulated} when=${batch.simulated} />`}>
      <${Facts} facts=${[...batchTimes(batch), ...charge, ...outcomes]} />
      <div class="actions">
        <${Button} onClick=${() => editCharge(station, batch)}>${t("Charge", "入窖条件")}<//>
        ${batch.end && html`<${Button} onClick=${() => editYield(station, batch)}>${term("yield")}<//>`}
        <${Button} onClick=${() => correctBatch(station, batch)}>${t("Correct", "更正")}<//>
      </div>
    <//>`;
}

/** A number is drawn as it stood on each day. A class is listed on the days when it changed. */
function Forecasts({ detail }) {
  const { forecasts, batch } = detail;
  const last = forecasts.findLast(({ result }) => result.prediction != null)?.result;
  const traces = useMemo(() => {
    const x = forecasts.map(({ age_h }) => age_h / 24);
    const column = (name) => forecasts.map(({ result }) => (typeof result[name] === "number" ? result[name] : null));
    const actual = batch.outcomes?.[last?.target];
    return [
      { label: t("90 % interval", "90% 预测区间"), mark: "band", colour: "interval", x, low: column("low"), high: column("high") },
      { label: t("forecast", "预测值"), colour: "line-0", x, y: column("prediction") },
      typeof actual === "number" && { label: t("actual", "实际值"), mark: "rings", colour: "ink", x: [x.at(-1)], y: [actual] },
    ].filter(Boolean);
  }, [detail, chinese]);
  if (!last) return null;
  const changes = forecasts.filter(({ result }, index) => result.prediction !== forecasts[index - 1]?.result.prediction);
  const rows = changes.map(({ age_h, result }) => [Math.floor(age_h / 24), resultText(result)]);
  return html`
    <${Card} title=${html`${t("Forecast over time", "预测变化")} <${Simulated} when=${last.simulated} />`}>
      ${typeof last.prediction === "number"
        ? html`<${Chart} traces=${traces} height=${190} xLabel=${t("Day", "发酵天数")} yLabel="${term(last.target)} ${last.unit ?? ""}" />`
        : html`<${Table} header=${[t("From day", "起始天数"), term(last.target)]} rows=${rows} />`}
    <//>`;
}

function Features({ probes }) {
  if (!probes.length) return null;
  const isHeight = (name) => /^h\d$/.test(name);
  const cell = (name, value) => fixed(name === "outlier_share" && value != null ? 100 * value : value, isHeight(name) ? 3 : 1);
  const table = (names) => html`
    <${Table} numeric=${1} header=${["", ...probes.map(({ name }) => term(name))]}
      rows=${names.map((name) => [featureName(name), ...probes.map(({ features }) => cell(name, features[name]))])} />`;
  const names = Object.keys(probes[0].features);
  return html`
    <${Card} title=${t("Curve features", "曲线特征")}>
      ${table(names.filter((name) => !isHeight(name)))}
      <details><summary>${t("Heights of the curve tree", "曲线树高度")}</summary>${table(names.filter(isHeight))}</details>
    <//>`;
}
