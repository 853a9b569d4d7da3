// What the stations' views share: the heading with its open alarms, and the list of batches.
import { fixed, localDate, localTime, NONE } from "../lib/format.js";
import { t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { term } from "../lib/words.js";
import { AlarmList } from "./alarm-list.js";
import { Button, Card, Simulated, Table } from "./basics.js";
import { endBatch, startBatch } from "./batch-forms.js";
import { Icon } from "./icons.js";
import { More } from "./more.js";

export const StationHeading = ({ state, subtitle, children }) => html`
  <div class="heading">
    ${live.overview.stations.length > 1 && html`
      <a class="button back" href=${link("")} aria-label=${t("Overview", "总览")}><${Icon} name="back" /></a>`}
    <div class="titles">
      <h1>${state.id} <${Simulated} when=${state.simulated} /></h1>
      <p class="quiet">${subtitle}</p>
    </div>
    <div class="actions">${children}</div>
  </div>
  ${state.alarms && html`<${AlarmList} alarms=${state.alarms} />`}`;

export const StartOrEnd = ({ state }) =>
  state.running
    ? html`<${Button} onClick=${() => endBatch(state, state.batch)}>${t("End batch", "结束批次")}<//>`
    : html`<${Button} kind="primary" icon="plus" onClick=${() => startBatch(state)}>${t("Start batch", "开始批次")}<//>`;

export function batchLine(state, age) {
  if (!state.running) return t("No batch is running", "当前没有进行中的批次");
  const doubt = state.age_uncertain ? t(" (uncertain: the clock is not set)", "（时钟未校准，可能不准）") : "";
  return `${age}${doubt} · ${state.batch.name}`;
}

export const batchTimes = (batch) => [
  [t("Start", "开始时间"), localTime(batch.start)],
  [t("End", "结束时间"), batch.end ? localTime(batch.end) : t("running", "进行中")],
];

export function BatchList({ state, batches, shown }) {
  const [limit, setLimit] = useState(6);
  if (!batches?.length) return null;
  const isPit = state.kind === "pit";
  const row = (batch) => [
    html`<a href=${link("station", { station: state.id, batch: batch.name })} aria-current=${String(batch.name === shown?.name)}>${batch.name}</a>`,
    localDate(batch.start),
    ...(isPit
      ? [batch.outcomes?.grade ?? NONE, batch.end ? fixed(batch.outcomes?.yield) : t("running", "进行中")]
      : [batch.end ? localDate(batch.end) : t("running", "进行中")]),
  ];
  const header = [t("Batch", "批次"), t("Start", "开始"), ...(isPit ? [term("grade"), `${term("yield")} %`] : [t("End", "结束")])];
  return html`
    <${Card} title=${t("Batches", "历史批次")}>
      <${Table} header=${header} rows=${batches.slice(0, limit).map(row)} numeric=${3} />
      <${More} shown=${batches.length - 1} limit=${limit} setLimit=${setLimit} />
    <//>`;
}

/** Says so when the batch on show is not the station's latest. */
export const EarlierBatch = ({ state, batch }) =>
  batch.name === state.batch?.name ? null : html`
    <p class="earlier">
      <span>${t(`Below is the earlier batch ${batch.name}.`, `以下为历史批次 ${batch.name}。`)}</span>
      <a class="button" href=${link("station", { station: state.id })}>${t("Show the latest", "查看最新批次")}</a>
    </p>`;
