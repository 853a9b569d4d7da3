// Lengthens a list of the newest records, as far as the API goes.
import { t } from "../lib/language.js";
import { html } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { Button, Quiet } from "./basics.js";

const MOST_ROWS = 500;

export function More({ shown = 0, limit, setLimit }) {
  if (shown < limit) return null;
  if (limit >= MOST_ROWS) {
    return html`<${Quiet}><a href=${link("downloads")}>${t("Download the older ones", "下载更早的记录")}</a><//>`;
  }
  return html`<${Button} kind="plain" onClick=${() => setLimit(Math.min(5 * limit, MOST_ROWS))}>${t("Show more", "显示更多")}<//>`;
}
