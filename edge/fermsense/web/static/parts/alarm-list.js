// Open alarms. Those of one station and cause, such as three hot probes, share a line and a button.
import { ago, compact, fixed, listed, localTime } from "../lib/format.js";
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

/** Lists of like alarms: the most urgent list first, and the oldest alarm first in each. */
export function grouped(alarms = []) {
  const groups = new Map();
  for (const alarm of [...alarms].sort((one, other) => one.raised.localeCompare(other.raised))) {
    const key = JSON.stringify([alarm.station, alarm.cause, !alarm.acknowledged, alarm.limit, alarm.detail]);
    groups.set(key, [...(groups.get(key) ?? []), alarm]);
  }
  return [...groups.values()].reverse().sort(([one], [other]) => urgency(other) - urgency(one));
}

const acknowledge = (alarms) => command("acknowledge", ...alarms.map(({ id }) => ({ alarm: id })));

export const StationLink = ({ station }) =>
  station === NODE
    ? html`<a href=${link("health")}>${t("Node", "节点")}</a>`
    : html`<a href=${link("station", { station })}>${station}</a>`;

/** What was measured when a list of like alarms was raised. */
export function particulars(alarms) {
  const [{ cause, value, limit, detail }] = alarms;
  if (cause === "outside_band") return `${term(detail)} · ${t(`by ${fixed(value)} °C`, `超出 ${fixed(value)} °C`)}`;
  const measure = (number) => (UNITS[cause] ? `${Number(number.toFixed(2))}\u00a0${t(...UNITS[cause])}` : compact(number));
  return [
    listed(alarms.filter((alarm) => alarm.subject).map((alarm) => term(alarm.subject))),
    value != null && alarms.length === 1 && measure(value),
    limit != null && `${t("limit", "限值")}\u00a0${measure(limit)}`,
    detail && (cause === "probe_silent" ? faultName(detail) : translate(detail)),
  ].filter(Boolean).join(" · ");
}

function Group({ alarms, withStation }) {
  const [{ station, cause, severity, raised, acknowledged }] = alarms;
  return html`
    <li class="${severity} ${acknowledged ? "acknowledged" : ""}">
      <${Icon} name=${severity} />
      <div>
        <h3>${withStation && html`<${StationLink} station=${station} />`}${causeName(cause)}</h3>
        <p>${particulars(alarms)}</p>
        <small title=${localTime(raised)}>
          ${severity === "critical" ? t("Critical", "严重") : t("Warning", "警告")} · ${t("raised ", "发生于 ")}${ago(live.since(raised))}
        </small>
      </div>
      ${acknowledged
        ? html`<${Badge} tone="good">${t("Acknowledged", "已确认")}<//>`
        : html`<${Button} onClick=${() => acknowledge(alarms).catch(reportFailure)}>${t("Acknowledge", "确认")}<//>`}
    </li>`;
}

export const AlarmList = ({ alarms, withStation }) => html`
  <ul class="alarms ${withStation ? "" : "abreast"}">
    ${grouped(alarms).map((group) => html`<${Group} key=${group[0].id} alarms=${group} withStation=${withStation} />`)}
  </ul>`;
