// Line icons, drawn here so that they look the same on every phone.
import { html } from "../lib/preact.js";

const PATHS = {
  cellar: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  critical: "M8 3h8l5 5v8l-5 5H8l-5-5V8zM12 7.5v5.5M12 16.4v.2",
  warning: "M12 3.5 22 20H2zM12 10v4M12 17v.2",
  check: "M5 12.5l4.5 4.5L19 7.5",
  back: "M15 5l-7 7 7 7",
  rising: "M6 18 18 6M9 6h9v9",
  falling: "M6 6l12 12M9 18h9V9",
  level: "M4 12h16M14 6l6 6-6 6",
  plus: "M12 5v14M5 12h14",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  scan: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M7 12h10",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
