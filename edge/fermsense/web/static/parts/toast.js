// A short word on how a command went.
import { html, render } from "../lib/preact.js";
import { Icon } from "./icons.js";

const place = document.body.appendChild(document.createElement("div"));
place.setAttribute("role", "status");
let timer;

export function toast(text, failed = false) {
  const dismiss = () => render(null, place);
  const icon = html`<${Icon} name=${failed ? "critical" : "check"} />`;
  render(html`<div class="toast ${failed ? "failed" : ""}" onClick=${dismiss}>${icon}${text}</div>`, place);
  clearTimeout(timer);
  timer = setTimeout(dismiss, failed ? 12_000 : 3000);
}

export const reportFailure = (error) => toast(error.message, true);
