// Every open alarm, and those that have cleared.
import { useApi } from "../lib/api.js";
import { duration, localTime, NONE, seconds } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { causeName } from "../lib/words.js";
import { AlarmList, grouped, particulars, StationLink } from "../parts/alarm-list.js";
import { Badge, Button, Card, Pending, Quiet, Table } from "../parts/basics.js";
import { openForm } from "../parts/form.js";
import { Icon } from "../parts/icons.js";
import { More } from "../parts/more.js";

const acknowledgeAll = () => openForm({
  title: t("Acknowledge all alarms", "确认全部报警"),
  text: t("They stay listed until their cause is gone.", "确认后报警仍会显示，直到故障消除。"),
  action: t("Acknowledge", "确认"),
  done: t("Acknowledged", "已确认"),
  submit: () => command("acknowledge", {}),
});

export function Alarms() {
  const open = live.overview.health.alarms;
  const waiting = grouped(open).filter(([alarm]) => !alarm.acknowledged);
  return html`
    <div class="page">
      <div class="heading">
        <div class="titles"><h1>${t("Alarms", "报警")}</h1></div>
        ${waiting.length > 1 && html`<${Button} onClick=${acknowledgeAll}>${t("Acknowledge all", "全部确认")}<//>`}
      </div>
      ${open.length
        ? html`<${AlarmList} alarms=${open} withStation />`
        : html`<div class="card all-clear"><${Icon} name="check" />${t("No alarm is open.", "当前没有报警。")}</div>`}
      <${Cleared} open=${open.length} />
    </div>`;
}

function Cleared({ open }) {
  const [limit, setLimit] = useState(20);
  const history = useApi("alarms", { limit }, `${live.stamp(Infinity)}/${open}`);
  const header = [t("Station", "工位"), t("Alarm", "报警"), t("Details", "详情"), t("Raised", "发生时间"), t("Acknowledged", "确认时间"), t("Lasted", "持续")];
  const rows = history.data?.filter((alarm) => alarm.cleared).map((alarm) => [
    html`<${StationLink} station=${alarm.station} />`,
    html`<${Badge} tone=${alarm.severity}>${causeName(alarm.cause)}<//>`,
    html`<span class="wrap">${particulars([alarm])}</span>`,
    localTime(alarm.raised),
    alarm.acknowledged ? localTime(alarm.acknowledged) : NONE,
    duration(seconds(alarm.cleared) - seconds(alarm.raised)),
  ]);
  return html`
    <${Card} title=${t("Cleared", "已消除")}>
      <${Pending} answer=${history} />
      ${rows && (rows.length ? html`<${Table} header=${header} rows=${rows} />` : html`<${Quiet}>${t("None lately.", "近期没有。")}<//>`)}
      <${More} shown=${history.data?.length} limit=${limit} setLimit=${setLimit} />
    <//>`;
}
