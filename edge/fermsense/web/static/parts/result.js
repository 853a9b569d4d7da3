// A model's answer: a number with its interval, a class with its confidence, or the reason for neither.
import { compact, fixed, listed, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { translate } from "../lib/messages.js";
import { html } from "../lib/preact.js";
import { statusName, term } from "../lib/words.js";
import { Badge, Simulated } from "./basics.js";

/** The answer and its doubt, with no more digits than the interval justifies. */
export function figures({ prediction, low, high, confidence, unit = "" }) {
  if (typeof prediction === "string") return [term(prediction), confidence == null ? "" : `(${percent(confidence)})`];
  if (!(high > low)) return [compact(prediction), unit];
  const margin = Math.max(high - prediction, prediction - low);
  const places = Math.min(8, Math.max(0, -Math.floor(Math.log10(margin / 3))));
  return [fixed(prediction, places), `± ${fixed(margin, places)} ${unit}`.trim()];
}

export const resultText = (result) => (result.prediction == null ? statusName(result.status) : figures(result).join(" "));

export function ResultReadout({ result, name = term(result.target), children }) {
  const answered = result.prediction != null;
  const [value, doubt] = answered ? figures(result) : [];
  return html`
    <div class="readout result">
      <h3>${name} <${Simulated} when=${result.simulated} /></h3>
      ${answered
        ? html`<p class="value">${value}<small> ${doubt}</small></p>`
        : html`<p class="fault"><${Badge} tone="warning">${statusName(result.status)}<//></p>`}
      <div class="small-print">
        ${result.status === "fallback" && html`<${Badge} tone="warning">${statusName("fallback")}<//>`}
        ${result.low != null && html`<span>${t("90 % interval", "90% 预测区间")}</span>`}
        ${answered && result.classes && html`<span>${t("chosen from ", "候选：")}${listed(result.classes.map(term))}</span>`}
        ${result.reason && html`<span>${translate(result.reason)}</span>`}
        ${children}
      </div>
    </div>`;
}
