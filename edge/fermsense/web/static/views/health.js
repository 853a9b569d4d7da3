// How the node itself is doing: instruments, clock, broker, disk and models.
import { useApi } from "../lib/api.js";
import { ago, compact, duration, listed, localTime, NONE } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { translate } from "../lib/messages.js";
import { html } from "../lib/preact.js";
import { roleName, term, trustName } from "../lib/words.js";
import { AlarmList } from "../parts/alarm-list.js";
import { Badge, Button, Card, Facts, Pending, Quiet, Simulated, Table } from "../parts/basics.js";
import { openForm } from "../parts/form.js";

export const setClock = () => openForm({
  title: t("Set the node's time", "校准节点时间"),
  text: t(
    `The node says ${localTime(live.now)}, and this device ${localTime(Date.now() / 1000)}. What was stored under a wrong clock is corrected too.`,
    `节点时间为 ${localTime(live.now)}，本机时间为 ${localTime(Date.now() / 1000)}。时钟错误期间的记录会一并更正。`,
  ),
  fields: [
    { name: "time", type: "time", label: t("Time", "时间"), hint: t("Leave empty to use this device's time.", "留空则使用本机时间。") },
    { name: "force", type: "check", label: t("Force it: the stored times are the wrong ones", "强制校准：已存记录的时间有误") },
  ],
  action: t("Set", "校准"),
  done: t("The clock is set", "时间已校准"),
  submit: ({ time, force }) => command("set_clock", { time: time ?? new Date().toISOString(), force }),
});

const Verdict = ({ ok, children }) => html`<${Badge} tone=${ok ? "good" : "critical"}>${children}<//>`;
const Problem = ({ text }) => (text ? html`<p class="problem">${translate(text)}</p>` : null);

export function Health() {
  const { health } = live.overview;
  const own = health.alarms.filter((alarm) => alarm.station === "node");
  return html`
    <div class="page">
      <div class="heading">
        <div class="titles">
          <h1>${t("Health", "系统状态")}</h1>
          <p class="quiet">
            fermsense ${health.version} · ${t("running for", "已运行")} ${duration(health.uptime_s)} · ${t("memory", "内存")} ${health.memory_mb} MiB
          </p>
        </div>
      </div>
      ${own.length > 0 && html`<${AlarmList} alarms=${own} />`}
      <div class="columns three">
        <${Clock} health=${health} />
        <${Broker} broker=${health.broker} />
        <${Disk} disk=${health.disk} />
      </div>
      <${Instruments} health=${health} />
      <${Models} />
    </div>`;
}

const Clock = ({ health }) => html`
  <${Card} title=${t("Clock", "时钟")} aside=${html`<${Verdict} ok=${health.clock !== "untrusted"}>${trustName(health.clock)}<//>`}>
    <${Facts} facts=${[[t("The node", "节点时间"), localTime(live.now)], [t("This device", "本机时间"), localTime(Date.now() / 1000)]]} />
    ${health.clock !== "synced" && html`<${Button} icon="clock" onClick=${setClock}>${t("Set the time", "校准时间")}<//>`}
  <//>`;

function Broker({ broker }) {
  const title = t("MQTT broker", "MQTT 服务器");
  if (!broker) return html`<${Card} title=${title}><${Quiet}>${t("None is configured. Everything is kept on this node.", "未配置，数据仅保存在本节点。")}<//><//>`;
  const verdict = broker.connected ? t("connected", "已连接") : t("not connected", "未连接");
  return html`
    <${Card} title=${title} aside=${html`<${Verdict} ok=${broker.connected}>${verdict}<//>`}>
      <${Facts} facts=${[
        [t("Messages waiting", "待发送消息"), broker.backlog],
        broker.backlog > 0 && [t("The oldest", "最早一条"), ago(broker.backlog_age_s)],
        [t("Messages refused", "被拒收消息"), broker.refused],
      ]} />
      <${Problem} text=${broker.problem || broker.refusal} />
    <//>`;
}

function Disk({ disk }) {
  const verdict = disk.problem ? t("failed", "故障") : disk.low ? t("nearly full", "将满") : t("ok", "正常");
  const free = disk.free_mb >= 1024 ? `${(disk.free_mb / 1024).toFixed(1)} GiB` : `${disk.free_mb} MiB`;
  return html`
    <${Card} title=${t("Disk", "磁盘")} aside=${html`<${Verdict} ok=${!disk.problem && !disk.low}>${verdict}<//>`}>
      <${Facts} facts=${[[t("Free", "剩余空间"), free], [t("Messages stored so far", "累计消息数"), live.overview.health.seq]]} />
      <${Problem} text=${disk.problem} />
    <//>`;
}

function Instruments({ health }) {
  const rows = Object.entries(health.instruments).map(([name, { ok, problem, age_s }]) => [
    name,
    html`<${Verdict} ok=${ok}>${ok ? t("ok", "正常") : t("lost", "失联")}<//>`,
    age_s == null ? NONE : ago(live.age(health, age_s)),
    html`<span class="wrap">${problem && translate(problem)}</span>`,
  ]);
  const header = [t("Instrument", "仪器"), t("State", "状态"), t("Last reading", "最近读数"), ""];
  return html`<${Card} title=${t("Instruments", "仪器")}><${Table} header=${header} rows=${rows} /><//>`;
}

function score({ rmse, accuracy }, unit) {
  if (accuracy != null) return t(`${compact(100 * accuracy)} % right`, `准确率 ${compact(100 * accuracy)} %`);
  return rmse == null ? NONE : `RMSE ${compact(rmse)} ${unit}`;
}

function Models() {
  const models = useApi("models", {}, live.stamp(Infinity));
  const header = [t("Answers", "预测目标"), t("Stations", "工位"), t("Role", "状态"), t("Held-out score", "验证成绩"), t("Id", "编号")];
  const rows = models.data?.map(({ card, role, stations }) => [
    html`${term(card.target)} <${Simulated} when=${card.simulated} />`,
    stations.length > 3 ? t(`${stations.length} stations`, `${stations.length} 个工位`) : listed(stations),
    roleName(role),
    score(card.scores, card.unit),
    html`<code>${card.id}</code>`,
  ]);
  const none = t("No model yet. Logging, cleaning and alarms work without one.", "尚无模型。记录、清洗和报警无需模型即可使用。");
  return html`
    <${Card} title=${t("Models", "模型")}>
      <${Pending} answer=${models} />
      ${rows && (rows.length ? html`<${Table} header=${header} rows=${rows} />` : html`<${Quiet}>${none}<//>`)}
    <//>`;
}
