// A station's tile in the overview.
import { ago, compact, duration, fixed, NONE } from "../lib/format.js";
import { t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { html } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { causeName, faultName, statusName, term } from "../lib/words.js";
import { grouped } from "../parts/alarm-list.js";
import { Simulated } from "../parts/basics.js";
import { lineStyle } from "../parts/chart.js";
import { Icon } from "../parts/icons.js";
import { dayName, probeOrder, Trend } from "../parts/pit-figures.js";
import { figures } from "../parts/result.js";

function Tile({ state, corner, idle, children }) {
  const [worst, ...others] = grouped(state.alarms).map(([first]) => first);
  const look = worst ? `alarmed ${worst.severity} ${worst.acknowledged ? "" : "waiting"}` : idle ? "idle" : "";
  return html`
    <a class="tile ${look}" href=${link("station", { station: state.id })}>
      <header><h2 title=${state.id}>${state.id}</h2><span>${corner}</span></header>
      ${children}
      ${worst && html`
        <p class="strip">
          <${Icon} name=${worst.severity} /><span>${causeName(worst.cause)}</span>
          ${others.length > 0 && `+${others.length}`}${worst.acknowledged && html`<${Icon} name="check" />`}
        </p>`}
    </a>`;
}

/** The age of the oldest of the values on show. */
function Age({ state, readings, brief }) {
  const ages = readings.filter((each) => !each.fault && each.age_s != null).map((each) => each.age_s);
  const oldest = ages.length ? live.age(state, Math.max(...ages)) : null;
  return html`<span class="age">${brief && oldest != null ? duration(oldest) : ago(oldest)}</span>`;
}

function Forecast({ state: { result, running, simulated }, brief }) {
  if (!result || !running) return null;
  const name = !brief && `${term(result.target)} `;
  if (result.prediction == null) return html`<span>${name}${result.status === "outside" ? t("unfamiliar", "超出模型") : NONE}</span>`;
  const [value, doubt] = figures(result);
  return html`
    <span title=${result.status === "fallback" ? statusName("fallback") : ""}>
      ${name}<b>${result.status === "fallback" && "≈"}${value}</b> ${brief ? result.unit : doubt}
      ${" "}<${Simulated} when=${result.simulated && !simulated} />
    </span>`;
}

export function PitTile({ state, dense, outline, frame }) {
  const probes = Object.entries(state.probes ?? {});
  const trends = probes.map(([, probe]) => probe.trend_c_per_day).filter((rate) => rate != null);
  const steepest = trends.sort((one, other) => Math.abs(other) - Math.abs(one))[0];
  const day = state.running ? dayName(state) + (state.age_uncertain ? "?" : "") : t("Empty", "空闲");
  return html`
    <${Tile} state=${state} idle=${!state.running} corner=${day}>
      <div class="temperatures">
        ${probes.map(([name, { temperature, fault, trend_c_per_day: trend }]) => html`
          <div title=${term(name)}>
            ${!dense && html`<small>${term(name)}</small>`}
            <b>${fixed(temperature)}</b>
            ${!dense && html`<small>${fault ? faultName(fault) : trend != null && html`<${Trend} rate=${trend} />`}</small>`}
          </div>`)}
      </div>
      ${!dense && state.running && html`<${Outline} probes=${outline?.probes ?? {}} order=${probeOrder(probes.map(([name]) => name))} frame=${frame} />`}
      <footer>
        ${dense && steepest != null && html`<${Trend} rate=${steepest} />`}
        <${Forecast} state=${state} brief=${dense} />
        <${Age} state=${state} readings=${probes.map(([, probe]) => probe)} brief=${dense} />
      </footer>
    <//>`;
}

/** One frame for every thumbnail, so that pits can be compared by eye. */
export function frameOf(outlines = []) {
  const curves = outlines.flatMap((outline) => Object.values(outline.probes));
  const temperatures = curves.flatMap((curve) => curve.temperature);
  return {
    hours: Math.max(30 * 24, ...curves.map((curve) => curve.time_h.at(-1))),
    low: Math.min(20, ...temperatures),
    high: Math.max(35, ...temperatures),
  };
}

function Outline({ probes, order, frame: { hours, low, high } }) {
  const path = ({ time_h, temperature }) =>
    `M${time_h.map((hour, index) => [(100 * hour) / hours, (100 * (high - temperature[index])) / (high - low)]).join("L")}`;
  return html`
    <svg class="outline" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="base" d="M0 100h100" />
      ${order.map((name, index) => Object.hasOwn(probes, name) && html`
        <path d=${path(probes[name])} style=${{ stroke: `var(--${lineStyle(index).colour})` }} />`)}
    </svg>`;
}

export const hourName = ({ age_h = 0 }) => t(`Hour ${fixed(age_h)}`, `第 ${fixed(age_h)} 小时`);

const Line = ({ name, children }) => html`<p class="line"><span>${name}</span><b>${children}</b></p>`;

export function ReactorTile({ state, dense }) {
  const { result } = state;
  const [value, doubt] = result?.prediction != null ? figures(result) : [NONE, result && statusName(result.status)];
  const inputs = Object.entries(state.inputs ?? {});
  return html`
    <${Tile} state=${state} idle=${!state.running} corner=${state.running ? hourName(state) : t("Empty", "空闲")}>
      ${result && html`
        <div>
          ${!dense && html`<p class="caption">${term(result.target)}</p>`}
          <p class="value">${result.status === "fallback" && "≈"}${value}<small> ${doubt}</small></p>
        </div>`}
      ${!dense && html`
        <div>
          ${inputs.slice(0, result ? 2 : 4).map(([name, input]) => html`<${Line} name=${term(name)}>${compact(input.value)} ${input.unit}<//>`)}
        </div>`}
      <footer>
        <span>${t("Reactor", "反应器")} <${Simulated} when=${result?.simulated && !state.simulated} /></span>
        <${Age} state=${state} readings=${[...inputs.map(([, input]) => input), { age_s: state.result_age_s }]} brief=${dense} />
      </footer>
    <//>`;
}

function benchStatus({ problem, scanning, next }) {
  if (problem) return t("Lost", "失联");
  if (scanning) return t("Scanning…", "扫描中…");
  return ["white", "dark"].includes(next) ? t("Needs a reference", "需要参比") : t("Ready", "就绪");
}

export function BenchTile({ state, dense }) {
  const { sample } = state;
  const results = (sample?.results ?? []).filter((result) => result.prediction != null);
  const [unanswered] = results.length ? [] : (sample?.results ?? []);
  return html`
    <${Tile} state=${state} corner=${benchStatus(state)}>
      ${sample && html`<p class="caption">${sample.name}</p>`}
      ${!dense && html`
        <div>
          ${results.slice(0, 4).map((result) => html`<${Line} name=${term(result.target)}>${figures(result)[0]} <small>${result.unit}</small><//>`)}
          ${unanswered && html`<${Line} name=${statusName(unanswered.status)} />`}
        </div>`}
      <footer>
        <span>${t("Spectrometer", "光谱仪")} <${Simulated} when=${results.some((each) => each.simulated) && !state.simulated} /></span>
        ${sample && html`<span class="age">${ago(live.since(sample.time))}</span>`}
      </footer>
    <//>`;
}
