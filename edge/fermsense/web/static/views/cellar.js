// Every station at a glance. Tiles keep the configuration's order, so a pit is always in its place.
import { useApi } from "../lib/api.js";
import { t } from "../lib/language.js";
import { live } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { Choice, Quiet } from "../parts/basics.js";
import { BenchTile, frameOf, PitTile, ReactorTile } from "./tiles.js";

// With more pits than this the tiles shrink, so that a hundred fit a wall screen.
const ROOMY_PITS = 30;
const SEARCHABLE = 12;
const FILTERS = {
  all: () => true,
  alarmed: (state) => state.alarms,
  running: (state) => state.running,
  idle: (state) => state.kind !== "spectrometer" && !state.running,
};

export function Cellar() {
  const [filter, setFilter] = useState("all");
  const [search, setSearch] = useState("");
  const { stations } = live.overview;
  const pitCount = stations.filter((state) => state.kind === "pit").length;
  const dense = pitCount > ROOMY_PITS;
  const outlines = useApi(pitCount > 0 && !dense && "outlines", {}, live.stamp(86400)).data;
  if (!stations.length) return html`<${Quiet}>${t("This node has no stations yet.", "本节点尚未配置工位。")}<//>`;

  const shown = stations.filter(FILTERS[filter]).filter((state) => folded(state.id).includes(folded(search)));
  const pits = shown.filter((state) => state.kind === "pit");
  const others = shown.filter((state) => state.kind !== "pit");
  const labels = { all: t("All", "全部"), alarmed: t("Alarm", "报警"), running: t("Running", "发酵中"), idle: t("Empty", "空闲") };
  const options = Object.keys(FILTERS).map((name) => [name, html`${labels[name]} <b>${stations.filter(FILTERS[name]).length}</b>`]);
  const frame = frameOf(outlines);
  const outlineOf = (state) => outlines?.find((each) => each.batch === state.batch?.name);
  const find = t("Find a station", "查找工位");
  return html`
    <div class="cellar ${dense ? "dense" : stations.length <= SEARCHABLE ? "few" : ""}">
      <div class="toolbar">
        <${Choice} options=${options} value=${filter} onChange=${setFilter} />
        ${stations.length > SEARCHABLE && html`
          <input type="search" placeholder=${find} aria-label=${find} onInput=${(event) => setSearch(event.target.value)} />`}
        ${pitCount > 0 && html`<small class="quiet">${t("Temperatures in °C, trends in °C a day", "温度单位 °C，趋势单位 °C/天")}</small>`}
      </div>
      ${shown.length === 0 && html`<${Quiet}>${t("No station matches.", "没有符合条件的工位。")}<//>`}
      <div class="tiles">
        ${pits.map((state) => html`<${PitTile} key=${state.id} state=${state} dense=${dense} outline=${outlineOf(state)} frame=${frame} />`)}
        ${others.map((state) => html`<${state.kind === "reactor" ? ReactorTile : BenchTile} key=${state.id} state=${state} dense=${dense} />`)}
      </div>
    </div>`;
}

const folded = (text) => text.normalize("NFKC").trim().toLowerCase();
