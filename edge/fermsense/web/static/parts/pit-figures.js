// A pit's day and trend, as both its tile and its view show them.
import { signed } from "../lib/format.js";
import { t } from "../lib/language.js";
import { html } from "../lib/preact.js";
import { Icon } from "./icons.js";

const LEVEL_C_PER_DAY = 0.15;

export const dayName = ({ day = 0 }) => t(`Day ${Math.floor(day)}`, `第 ${Math.floor(day)} 天`);

export function Trend({ rate }) {
  const direction = Math.abs(rate) < LEVEL_C_PER_DAY ? "level" : rate > 0 ? "rising" : "falling";
  return html`<span class="trend"><${Icon} name=${direction} />${signed(rate)}</span>`;
}

/** The middle probe keeps the solid line, and each probe the same style in every chart. */
export const probeOrder = (names) => {
  const middle = Math.floor((names.length - 1) / 2);
  return [names[middle], ...names.filter((_, index) => index !== middle)];
};
