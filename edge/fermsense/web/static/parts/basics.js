// The small pieces that every view is made of.
import { t } from "../lib/language.js";
import { html } from "../lib/preact.js";
import { Icon } from "./icons.js";

export const Card = ({ title, aside, children }) => html`
  <section class="card">
    ${(title || aside) && html`<header><h2>${title}</h2><div class="actions">${aside}</div></header>`}
    ${children}
  </section>`;

/** A tone is critical, warning or good. It brings an icon, so colour is never the only signal. */
export const Badge = ({ tone, children }) => html`
  <span class="badge ${tone ?? ""}">
    ${tone && html`<${Icon} name=${tone === "good" ? "check" : tone} />`}${children}
  </span>`;

export const Notice = ({ tone = "warning", children }) => html`
  <div class="notice ${tone}" role="alert"><${Icon} name=${tone} /><div>${children}</div></div>`;

export const Simulated = ({ when }) =>
  when ? html`<span class="badge simulated">${t("simulated", "模拟")}</span>` : null;

export const Quiet = ({ children }) => html`<p class="quiet">${children}</p>`;

export const Button = ({ kind = "", icon, children, ...rest }) => html`
  <button type="button" class=${kind} ...${rest}>${icon && html`<${Icon} name=${icon} />`}${children}</button>`;

/** One of several options, given as [value, label]. */
export const Choice = ({ options, value, onChange }) => html`
  <div class="choice" role="group">
    ${options.map(([option, label]) => html`
      <button type="button" aria-pressed=${String(option === value)} onClick=${() => onChange(option)}>${label}</button>`)}
  </div>`;

/** `numeric` is the first of the columns that hold numbers. */
export const Table = ({ header, rows, numeric = Infinity }) => {
  const align = (column) => (column >= numeric ? "number" : "");
  return html`
    <div class="scroller"><table>
      <thead><tr>${header.map((cell, column) => html`<th class=${align(column)}>${cell}</th>`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`<tr>${row.map((cell, column) => html`<td class=${align(column)}>${cell}</td>`)}</tr>`)}
      </tbody>
    </table></div>`;
};

/** Pairs of a name and a value. False entries are left out. */
export const Facts = ({ facts }) => html`
  <dl class="facts">
    ${facts.filter(Boolean).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>`;

/** One live value, with its small print. */
export const Readout = ({ name, value, unit, fault, children }) => html`
  <div class="readout">
    <h3>${name}</h3>
    ${fault
      ? html`<p class="fault"><${Badge} tone="warning">${fault}<//></p>`
      : html`<p class="value">${value}<small> ${unit}</small></p>`}
    <div class="small-print">${children}</div>
  </div>`;

/** What stands in for an answer of `useApi` that has not come, or warns that it is old. */
export const Pending = ({ answer }) => {
  if (answer.error) return html`<${Notice}>${answer.error.message}<//>`;
  return answer.data ? null : html`<${Quiet}>${t("Loading…", "加载中…")}<//>`;
};
