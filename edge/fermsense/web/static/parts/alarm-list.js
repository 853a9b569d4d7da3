// Open alarms, each with its button.
import { ago, compact, localTime } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { translate } from "../lib/messages.js";
import { html } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { causeName, faultName, term } from "../lib/words.js";
import { Badge, Button } from "./basics.js";
import { Icon } from "./icons.js";
import { reportFailure } from "./toast.js";

const NODE = "node";
const UNITS = {
  too_hot: ["°C", "°C"],
  not_heating: ["°C", "°C"],
  heating_too_fast: ["°C/day", "°C/天"],
  low_battery: ["V", "V"],
};

const urgency = (alarm) => (alarm.acknowledged ? 0 : 2) + (alarm.severity === "critical" ? 1 : 0);

export const byUrgency = (alarms = []) =>
  [...alarms].sort((one, other) => urgency(other) - urgency(one) || other.raised.localeCompare(one.raised));

export const acknowledge = (alarm) => command("acknowledge", { alarm: alarm.id });

export const StationLink = ({ station }) =>
  station === NODE
    ? html`<a href=${link("health")}>${t("Node", "节点")}</a>`
    : html`<a href=${link("station", { station })}>${station}</a>`;

export function particulars({ cause, subject, value, limit, detail }) {
  if (cause === "outside_band") return t(`${term(detail)} · ${compact(value)} °C outside`, `${term(detail)} · 超出 ${compact(value)} °C`);
  const measure = (number) => compact(number) + (UNITS[cause] ? ` ${t(...UNITS[cause])}` : "");
  return [
    subject && term(subject),
    value != null && measure(value),
    limit != null && `${t("limit", "限值")} ${measure(limit)}`,
    detail && (cause === "probe_silent" ? faultName(detail) : translate(detail)),
  ].filter(Boolean).join(" · ");
}

export const AlarmList = ({ alarms, withStation }) => html`
  <ul class="alarms">
    ${byUrgency(alarms).map((alarm) => html`
      <li key=${alarm.id} class="${alarm.severity} ${alarm.acknowledged ? "acknowledged" : ""}">
        <${Icon} name=${alarm.severity} />
        <div>
          <h3>${withStation && html`<${StationLink} station=${alarm.station} />`}${causeName(alarm.cause)}</h3>
          <p>${particulars(alarm)}</p>
          <small>
            ${alarm.severity === "critical" ? t("Critical", "严重") : t("Warning", "警告")}
            ${" · "}${localTime(alarm.raised)} · ${ago(live.since(alarm.raised))}
          </small>
        </div>
        ${alarm.acknowledged
          ? html`<${Badge} tone="good">${t("Acknowledged", "已确认")}<//>`
          : html`<${Button} onClick=${() => acknowledge(alarm).catch(reportFailure)}>${t("Acknowledge", "确认")}<//>`}
      </li>`)}
  </ul>`;
