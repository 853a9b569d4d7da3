// Numbers, times and ages as they are shown. Times are in the browser's own zone.
import { t } from "./language.js";

export const NONE = "–";

export const fixed = (value, places = 1) =>
  value == null ? NONE : (Number(value.toFixed(places)) + 0).toFixed(places).replace("-", "−");

export const signed = (value, places = 1) => (Number(value.toFixed(places)) > 0 ? "+" : "") + fixed(value, places);

/** Four significant digits, and every whole one. */
export const compact = (value) =>
  value == null ? NONE : String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));

export const percent = (share) => `${Math.min(99, Math.round(100 * share))} %`;

export const seconds = (iso) => Date.parse(iso) / 1000;

const twoDigits = (number) => String(number).padStart(2, "0");

/** 2027-01-02 16:00, from ISO text or from seconds. */
export function localTime(time) {
  if (time == null) return NONE;
  const at = new Date(typeof time === "number" ? time * 1000 : time);
  const date = [at.getFullYear(), at.getMonth() + 1, at.getDate()].map(twoDigits).join("-");
  return `${date} ${twoDigits(at.getHours())}:${twoDigits(at.getMinutes())}`;
}

export const localDate = (time) => localTime(time).slice(0, 10);

export function duration(span) {
  const s = Math.max(0, span);
  if (s < 60) return `${Math.floor(s)} ${t("s", "秒")}`;
  if (s < 5400) return `${Math.round(s / 60)} ${t("min", "分钟")}`;
  if (s < 172800) return `${Math.round(s / 3600)} ${t("h", "小时")}`;
  return `${Math.round(s / 86400)} ${t("d", "天")}`;
}

export const ago = (span) => (span == null ? t("no reading", "无读数") : duration(span) + t(" ago", "前"));

export const listed = (items) => items.join(t(", ", "、"));

/** A number as people type it, on a Chinese keyboard too. NaN for anything else, such as the unclear 1,250. */
export function parseNumber(typed) {
  const text = typed.normalize("NFKC").replace("。", ".").replace("−", "-").trim();
  const clear = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?$/i.test(text) && !/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text);
  return clear ? Number(text.replace(",", ".")) : NaN;
}
