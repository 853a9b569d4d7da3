// What can be done with a scanned sample.
import { parseNumber } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { term } from "../lib/words.js";
import { openForm } from "./form.js";
import { reportFailure } from "./toast.js";

const MEASURED = ["moisture", "acidity", "starch"];
// What a bench with no models collects labels for.
const USUAL_LABELS = ["kind", ...MEASURED];

export function labelSample(state, sample) {
  const { results = [], labels = {} } = sample;
  const targets = (state.models ?? []).map((model) => model.target);
  const names = [...new Set([...(targets.length ? targets : USUAL_LABELS), ...Object.keys(labels)])];
  const resultFor = (name) => results.find((result) => result.target === name);

  function fieldFor(name, index) {
    const { classes, unit } = resultFor(name) ?? {};
    const numeric = resultFor(name) ? !classes : MEASURED.includes(name);
    const value = typeof labels[name] === "string" ? term(labels[name]) : labels[name];
    return { name: `label-${index}`, label: term(name), type: numeric ? "number" : "short", unit, value, suggestions: classes?.map(term) };
  }

  /** A class is stored as its model spells it, in whichever language it was typed. */
  function stored(name, value) {
    if (typeof value !== "string") return value;
    const known = resultFor(name)?.classes?.find((each) => each === value || term(each) === value);
    return known ?? (Number.isNaN(parseNumber(value)) ? value : parseNumber(value));
  }

  openForm({
    title: t(`Label ${sample.name}`, `标注 ${sample.name}`),
    text: t("Enter what you know or the lab has found. It trains the next model.", "请填写已知的种类或化验值，用于训练下一个模型。"),
    fields: [
      ...names.map(fieldFor),
      { name: "other", label: t("Another label's name", "其他标注的名称"), type: "short" },
      { name: "value", label: t("Its value", "其值"), type: "short" },
    ],
    submit({ other, value }, changed) {
      if ((other === null) !== (value === null)) throw new Error(t("Another label needs both a name and a value.", "其他标注需要同时填写名称和值。"));
      const entries = names.flatMap((name, index) => (`label-${index}` in changed ? [[name, changed[`label-${index}`]]] : []));
      if (other) entries.push([other, value]);
      const given = Object.fromEntries(entries.map(([name, typed]) => [name, stored(name, typed)]));
      return command("label_sample", { station: state.id, sample: sample.name, labels: given });
    },
  });
}

const runningPits = () => live.overview.stations.filter((state) => state.kind === "pit" && state.running);

export const canFillCharge = ({ results = [], discarded }) =>
  !discarded && results.some((result) => MEASURED.includes(result.target) && result.prediction != null);

export const fillCharge = (station, sample) => openForm({
  title: t(`Use ${sample.name} as a charge`, `把 ${sample.name} 写入入窖条件`),
  text: t("Its moisture, acidity and starch go into the pit's running batch.", "水分、酸度和淀粉将写入该窖池进行中的批次。"),
  fields: [
    { name: "pit", label: t("Pit", "窖池"), type: "short", required: true, suggestions: runningPits().map(({ id }) => id) },
    live.overview.health.broker && { name: "node", label: t("Its node", "所在节点"), type: "short", hint: t("Only if it is not this one.", "本节点可不填。") },
  ].filter(Boolean),
  submit: (fields) => command("fill_charge", { station, sample: sample.name, ...fields }),
});

export const addPacking = (station, sample) => openForm({
  title: t(`Add a packing to ${sample.name}`, `为 ${sample.name} 追加装样`),
  text: t("Mix the sample, pack it again and put it on the window.", "请混匀样品，重新装样后放在测量窗口上。"),
  action: t("Scan", "扫描"),
  submit: () => command("scan_sample", { station, sample: sample.name, again: true }),
});

export const setDiscarded = (station, sample, discard) =>
  command("label_sample", { station, sample: sample.name, discard }).catch(reportFailure);
