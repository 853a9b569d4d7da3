// The stored tables as CSV.
import { t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { queryString } from "../lib/route.js";
import { Card } from "../parts/basics.js";
import { Field } from "../parts/form.js";
import { Icon } from "../parts/icons.js";

// Each table's name, the kind of station that fills it, its title and what it holds.
const tables = () => [
  ["curves", "pit", t("Pit curves", "窖池温度曲线"), t("Hourly temperatures of each batch", "各批次的逐小时温度")],
  ["batches", "pit", t("Pit batches", "窖池批次"), t("Dates, charge and yield", "起止时间、入窖条件和出酒率")],
  ["forecasts", "pit", t("Forecasts", "预测记录"), t("One a day for each batch", "每个批次每天一条")],
  ["reactor", "reactor", t("Reactor log", "反应器记录"), t("Inputs and lab values", "在线输入和化验值")],
  ["estimates", "reactor", t("Reactor estimates", "反应器估计值"), t("As they were given at the time", "当时给出的估计值和区间")],
  ["lab", "reactor", t("Lab samples", "化验记录"), t("When they were drawn and entered", "含取样和录入时间")],
  ["spectra", "spectrometer", t("Spectra", "光谱"), t("Scans with their labels", "扫描光谱及其标注")],
  ["alarms", null, t("Alarms", "报警记录"), t("Raised, acknowledged and cleared", "发生、确认和消除时间")],
  ["notes", null, t("Notes", "备注"), t("What operators wrote", "操作人员的备注")],
  ["readings", null, t("Raw readings", "原始读数"), t("Every poll of every instrument; can be large", "全部仪器的每次读数，文件可能很大")],
];

export const exportLink = (table, selection) => `api/export/${table}.csv?${queryString(selection)}`;

function midnight(date, daysLater) {
  if (!date) return null;
  const at = new Date(`${date}T00:00`);
  at.setDate(at.getDate() + daysLater);
  return at.toISOString();
}

export function Downloads() {
  const [chosen, setChosen] = useState({});
  const { stations } = live.overview;
  const station = chosen.station || null;
  const kinds = stations.filter((each) => station === null || each.id === station).map((each) => each.kind);
  const selection = { station, since: midnight(chosen.from, 0), until: midnight(chosen.to, 1) };
  // Raw readings belong to instruments, not to stations.
  const offered = tables().filter(([name, kind]) => (kind ? kinds.includes(kind) : name !== "readings" || !station));
  const options = [["", t("All stations", "全部工位")], ...stations.map(({ id }) => [id, id])];
  const dateField = (name, label) => html`
    <label class="field"><span>${label}</span><input type="date" name=${name} max="2200-01-01" /></label>`;
  return html`
    <div class="page">
      <div class="heading">
        <div class="titles">
          <h1>${t("Downloads", "数据下载")}</h1>
          <p class="quiet">${t("CSV files for Excel and for training. Their times are in UTC.", "CSV 文件，可直接用 Excel 打开，也可用于训练。文件中的时间为 UTC。")}</p>
        </div>
      </div>
      <${Card}>
        <div class="columns three" onChange=${({ target }) => setChosen({ ...chosen, [target.name]: target.value })}>
          <${Field} name="station" type="select" label=${t("Station", "工位")} options=${options} />
          ${dateField("from", t("From", "起始日期"))}
          ${dateField("to", t("To", "截止日期"))}
        </div>
      <//>
      <div class="columns">
        ${offered.map(([name, , title, about]) => html`
          <a class="card download" href=${exportLink(name, selection)} download="">
            <${Icon} name="download" /><span><b>${title}</b><small>${about}</small></span>
          </a>`)}
      </div>
    </div>`;
}
