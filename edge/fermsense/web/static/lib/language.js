// Every text is written in both languages where it is used: t("Alarms", "报警").

const asked = new URLSearchParams(location.search).get("lang");
export let chinese = (asked ?? localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export const t = (en, zh) => (chinese ? zh : en);

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem("language", t("en", "zh"));
}

/** A function that names a code from a table of [English, Chinese] pairs. Other codes are shown as they are. */
export const glossary = (table) => (code) => (Object.hasOwn(table, code) ? t(...table[code]) : code);
