// Leads a technician through the references to a scan, one large button at a time.
import { duration, localTime, signed } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { translate } from "../lib/messages.js";
import { html, useState } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { term } from "../lib/words.js";
import { Badge, Button, Card, Facts, Notice } from "../parts/basics.js";
import { Field, openForm } from "../parts/form.js";
import { Icon } from "../parts/icons.js";

const stepWords = (step) => ({
  dark: [t("Dark reference", "暗参比"), t("Cover the window.", "请遮住测量窗口。"), t("Take the dark", "采集暗参比")],
  white: [t("White reference", "白板参比"), t("Put the white tile on the window.", "请把白板放在测量窗口上。"), t("Take the white", "采集白板参比")],
  sample: [t("Sample", "样品"), t("Fill the cup, and cover the whole window with it.", "请装满样品杯，并盖满测量窗口。"), t("Scan", "扫描")],
  repack: [t("Sample", "样品"), t("Empty the cup, mix the sample and pack it again.", "请倒出样品，混匀后重新装样。"), t("Scan the next packing", "扫描下一次装样")],
})[step];

function retake(station, reference) {
  const [title, text, action] = stepWords(reference);
  openForm({
    title, text, action,
    fields: reference === "white" ? [{ name: "new_lamp", type: "check", label: t("New lamp or tile", "已换光源或白板") }] : [],
    done: t("The reference is taken", "参比已采集"),
    submit: (fields) => command("take_reference", { station, reference, ...fields }),
  });
}

function Reference({ state, role, status, expires }) {
  const left = expires && duration(-live.since(expires));
  const verdict = { valid: t(`valid for ${left}`, `${left}内有效`), expired: t("expired", "已过期"), missing: t("not taken", "未采集") }[status];
  return html`
    <li>
      <span><b>${stepWords(role)[0]}</b> <${Badge} tone=${status === "valid" ? "good" : "warning"}>${verdict}<//></span>
      ${status === "valid" && html`<${Button} kind="plain" onClick=${() => retake(state.id, role)}>${t("Retake", "重新采集")}<//>`}
    </li>`;
}

export function Guide({ state }) {
  const [{ busy, error, after }, setProgress] = useState({});
  const { id: station, next = "sample", sample } = state;
  const isReference = next === "white" || next === "dark";

  async function onSubmit(event) {
    event.preventDefault();
    const form = event.target;
    const name = form.elements.sample?.value.trim() || null;
    const repacks = Number(form.elements.repacks?.value) || null;
    setProgress({ busy: true });
    try {
      if (isReference) await command("take_reference", { station, reference: next });
      else await command("scan_sample", { station, sample: name, repacks });
      if (form.elements.sample) form.elements.sample.value = "";
      location.hash = link("station", { station });
      setProgress({});
    } catch (refusal) {
      setProgress({ error: refusal, after: live.changes });
    }
  }

  const [, instruction, action] = stepWords(next);
  const working = Boolean(busy || state.scanning);
  // A scan by the panel's button is refused in the state only.
  const complaint = after === live.changes ? error.message : state.refusal && translate(state.refusal.message);
  const packings = [["", t("As usual", "默认")], ...[1, 2, 3, 5].map((count) => [count, count])];
  return html`
    <form class="card guide" onSubmit=${onSubmit} autocomplete="off">
      <ul>${Object.entries(state.references ?? {}).map(([role, reference]) => html`<${Reference} state=${state} role=${role} ...${reference} />`)}</ul>
      <h2>${instruction}</h2>
      ${next === "repack" && html`<p class="quiet">${sample.name} · ${sample.scans.length + 1} / ${sample.repacks}</p>`}
      ${!isReference && html`
        <div class="fields">
          <${Field} name="sample" type="short" label=${next === "repack" ? t("Or a new sample", "或新建样品") : t("Sample name", "样品名称")} hint=${t("Optional", "可不填")} />
          ${next === "sample" && html`<${Field} name="repacks" type="select" label=${t("Packings", "装样次数")} options=${packings} />`}
        </div>`}
      <${Button} type="submit" kind="primary large" disabled=${working}><${Icon} name="scan" />${working ? t("Scanning…", "扫描中…") : action}<//>
      ${complaint && !working && html`<${Notice} tone="critical">${complaint}<//>`}
      ${next === "white" && state.refusal?.cause === "weak_lamp" && html`
        <${Button} onClick=${() => retake(station, "white")}>${t("New lamp", "已换光源")}<//>`}
    </form>`;
}

const scanCheck = (station) => openForm({
  title: t("Check sample", "核查样品"),
  text: t("Put the sealed check sample on the window. Its first scan is the standard that later ones must match.", "请放上密封的核查样品。首次扫描作为基准，以后的扫描与它比较。"),
  fields: [{ name: "new_standard", type: "check", label: t("Make this scan the new standard", "设为新基准") }],
  action: t("Scan", "扫描"),
  done: t("The check has passed", "核查通过"),
  submit: (fields) => command("scan_check", { station, ...fields }),
});

function agreementWith({ bias, wrong, pairs, drifted }) {
  const text = bias == null
    ? t(`${wrong} of ${pairs} wrong`, `${pairs} 个中错 ${wrong} 个`)
    : t(`bias ${signed(bias, 2)} over ${pairs} samples`, `${pairs} 个样品，偏差 ${signed(bias, 2)}`);
  return html`<${Badge} tone=${drifted ? "warning" : "good"}>${text}<//>`;
}

export function Checks({ state: { id, check, agreement = [] } }) {
  const verdict = check && html`
    <${Badge} tone=${check.passed ? "good" : "warning"}>${check.passed ? t("passed", "通过") : t("failed", "未通过")}<//>
    <small>${localTime(check.time)}</small>`;
  return html`
    <${Card} title=${t("Drift", "漂移监控")} aside=${html`<${Button} onClick=${() => scanCheck(id)}>${t("Check now", "立即核查")}<//>`}>
      <${Facts} facts=${[
        [t("Check sample", "核查样品"), verdict ?? t("never scanned", "尚未扫描")],
        ...agreement.map((each) => [t(`${term(each.target)} against labels`, `${term(each.target)}与标注对比`), agreementWith(each)]),
      ]} />
    <//>`;
}
