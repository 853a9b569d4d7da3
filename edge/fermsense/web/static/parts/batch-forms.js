// Starting, ending and correcting a batch. Only a pit's batches have a charge and a yield.
import { t } from "../lib/language.js";
import { command } from "../lib/live.js";
import { link } from "../lib/route.js";
import { term } from "../lib/words.js";
import { openForm, withoutEmpty } from "./form.js";

export const CHARGE_UNITS = {
  moisture: "%",
  acidity: "mmol/10 g",
  starch: "%",
  charge_temperature: "°C",
  ground_temperature: "°C",
};

const chargeFields = (charge = {}) =>
  Object.entries(CHARGE_UNITS).map(([name, unit]) => ({
    name, unit, label: term(name), value: charge[name], type: name === "ground_temperature" ? "signed" : "number",
  }));

const outcomeFields = (outcomes = {}) => [
  { name: "yield", type: "number", label: term("yield"), unit: "%", value: outcomes.yield, hint: t("of the grain, at 65 % vol", "折 65 度计") },
  { name: "grade", type: "short", label: term("grade"), value: outcomes.grade },
];

const nowField = (name, label) => ({ name, label, type: "time", hint: t("Leave empty for now.", "留空表示现在。") });

export const startBatch = ({ id: station, kind }) => openForm({
  title: t(`Start a batch in ${station}`, `${station} 开始批次`),
  fields: [
    { name: "batch", label: t("Batch name", "批次名称"), hint: t("Leave empty to name it by the date.", "留空则按日期自动命名。") },
    nowField("start", t("Start", "开始时间")),
    ...(kind === "pit" ? chargeFields() : []),
  ],
  action: t("Start", "开始"),
  done: t("The batch has started", "批次已开始"),
  submit: ({ batch, start, ...charge }) => command("start_batch", { station, batch, start, charge: withoutEmpty(charge) }),
});

export const endBatch = ({ id: station, kind }, batch) => openForm({
  title: t(`End batch ${batch.name}`, `结束批次 ${batch.name}`),
  text: kind === "pit" && t("The yield can also be entered later, after distilling.", "出酒率也可以在蒸馏后再补录。"),
  fields: [nowField("end", t("End", "结束时间")), ...(kind === "pit" ? outcomeFields(batch.outcomes) : [])],
  action: t("End", "结束"),
  done: t("The batch has ended", "批次已结束"),
  submit: ({ end, ...outcomes }) => command("end_batch", { station, end, outcomes: withoutEmpty(outcomes) }),
});

const correct = (station, batch, fields) => command("correct_batch", { station, batch: batch.name, ...fields });

// Only what was changed is sent, so a value that came from a scan keeps its source.
export const editCharge = (station, batch) => openForm({
  title: t(`Charge of ${batch.name}`, `${batch.name} 入窖条件`),
  fields: chargeFields(batch.charge),
  submit: (_, charge) => correct(station, batch, { charge }),
});

export const editYield = (station, batch) => openForm({
  title: t(`Yield of ${batch.name}`, `${batch.name} 出酒率`),
  fields: outcomeFields(batch.outcomes),
  submit: (_, outcomes) => correct(station, batch, { outcomes }),
});

export const correctBatch = (station, batch) => openForm({
  title: t(`Correct ${batch.name}`, `更正 ${batch.name}`),
  fields: [
    { name: "start", type: "time", label: t("Start", "开始时间"), value: batch.start, required: true },
    batch.end && { name: "end", type: "time", label: t("End", "结束时间"), value: batch.end, required: true },
    batch.end && { name: "reopen", type: "check", label: t("It was ended by mistake: let it run on", "误结束：恢复为进行中") },
    { name: "discard", type: "check", label: t("It was started by mistake: discard it", "误开始：作废此批次") },
  ].filter(Boolean),
  async submit({ reopen = false, discard }, { start, end }) {
    await correct(station, batch, { start, end, reopen, discard });
    if (discard) location.hash = link("station", { station });
  },
});
