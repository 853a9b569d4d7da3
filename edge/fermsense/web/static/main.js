// The frame around every view: the bar, the tabs, and the notices that apply to the whole node.
import { post } from "./lib/api.js";
import { ago, localTime } from "./lib/format.js";
import { switchLanguage, t } from "./lib/language.js";
import { follow, live, refresh } from "./lib/live.js";
import { html, render } from "./lib/preact.js";
import { currentRoute, link } from "./lib/route.js";
import { grouped } from "./parts/alarm-list.js";
import { Button, Notice, Quiet, Simulated } from "./parts/basics.js";
import { Icon } from "./parts/icons.js";
import { reportFailure } from "./parts/toast.js";
import { Alarms } from "./views/alarms.js";
import { Bench } from "./views/bench.js";
import { Cellar } from "./views/cellar.js";
import { Downloads } from "./views/downloads.js";
import { Health, setClock } from "./views/health.js";
import { Pit } from "./views/pit.js";
import { Reactor } from "./views/reactor.js";
import { SignIn } from "./views/sign-in.js";

const VIEWS = new Map([["alarms", Alarms], ["health", Health], ["downloads", Downloads]]);
const STATIONS = { pit: Pit, reactor: Reactor, spectrometer: Bench };

function View({ route }) {
  if (VIEWS.has(route.view)) return html`<${VIEWS.get(route.view)} />`;
  const { stations, health } = live.overview;
  const configured = Object.keys(health.stations);
  const id = route.station ?? (configured.length === 1 ? configured[0] : null);
  if (id == null) return html`<${Cellar} />`;
  const state = stations.find((each) => each.id === id);
  if (state) return html`<${STATIONS[state.kind]} key=${id} state=${state} route=${route} />`;
  if (configured.includes(id)) return html`<${Quiet}>${t("Starting…", "正在启动…")}<//>`;
  return html`<${Notice}>${t(`This node has no station ${id}.`, `本节点没有工位 ${id}。`)}<//>`;
}

function Tabs({ route, waiting }) {
  const tabs = [
    ["", "cellar", t("Overview", "总览")],
    ["alarms", "bell", t("Alarms", "报警"), waiting],
    ["health", "pulse", t("Health", "系统状态")],
    ["downloads", "download", t("Downloads", "数据下载")],
  ];
  const current = VIEWS.has(route.view) ? route.view : "";
  return html`
    <nav>
      ${tabs.map(([view, icon, label, count]) => html`
        <a href=${link(view)} aria-current=${view === current ? "page" : "false"}>
          <${Icon} name=${icon} /><span>${label}</span>${count > 0 && html`<b class="count">${count}</b>`}
        </a>`)}
    </nav>`;
}

function Staleness() {
  const last = live.overview && ago(live.since(live.overview.health.time));
  const problem = live.lost ? t("The node cannot be reached.", "无法连接节点。") : t("The node has stopped updating.", "节点已停止更新。");
  return html`
    <div class="lost" role="alert">
      <${Icon} name="critical" />
      <div>
        <b>${problem}</b> ${last && t(`These values are not current: they date from ${last}. `, `以下为 ${last}的数据，并非当前值。`)}
        ${t("Trying again…", "正在重试…")}
      </div>
    </div>`;
}

const ClockNotice = () => html`
  <${Notice}>
    <span>${t("The node's clock is not set, so times and batch ages may be wrong.", "节点时钟未校准，时间和发酵天数可能不准。")}</span>
    <${Button} onClick=${setClock}>${t("Set the time", "校准时间")}<//>
  <//>`;

function App() {
  const route = currentRoute();
  const health = live.signedOut ? null : live.overview?.health;
  const waiting = grouped(health?.alarms).filter(([alarm]) => !alarm.acknowledged).length;
  const stale = health ? live.lost || live.stalled : live.failed && !live.signedOut;
  document.documentElement.lang = t("en", "zh-CN");
  document.title = `${waiting ? `(${waiting}) ` : ""}${health ? `${health.node} · ` : ""}fermsense`;
  return html`
    <div class="top">
      <header class="bar">
        <a class="brand" href=${link("")}><img src="static/icon.svg" alt="" /><b>${health?.node ?? "fermsense"}</b></a>
        <${Simulated} when=${health?.simulated} />
        ${health && html`<${Tabs} route=${route} waiting=${waiting} />`}
        <time>${health && !stale && localTime(live.now)}</time>
        ${health && live.overview.protected && html`
          <${Button} onClick=${() => post("logout").then(refresh, reportFailure)}>${t("Sign out", "退出")}<//>`}
        <${Button} lang=${t("zh-CN", "en")} onClick=${() => [switchLanguage(), draw()]}>${t("中文", "English")}<//>
      </header>
      ${stale && html`<${Staleness} />`}
    </div>
    <main class=${stale ? "stale" : ""}>
      ${live.signedOut && html`<${SignIn} />`}
      ${health?.clock === "untrusted" && html`<${ClockNotice} />`}
      ${health && html`<${View} route=${route} />`}
    </main>`;
}

function draw() {
  render(html`<${App} />`, document.getElementById("app"));
}

addEventListener("hashchange", () => {
  draw();
  scrollTo(0, 0);
});
follow(draw);
draw();
