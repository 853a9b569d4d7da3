// Forms in a dialog. They are drawn apart from the page, so a refresh never disturbs what is being typed.
//
// A field is { name, label, type, unit, value, required, hint, options, suggestions }, and its type is
// text, short, note, number, signed, time, check or select. An empty field gives null.
import { localTime, parseNumber } from "../lib/format.js";
import { t } from "../lib/language.js";
import { html, render, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { Button, Notice } from "./basics.js";
import { toast } from "./toast.js";

const place = document.body.appendChild(document.createElement("div"));
const close = () => render(null, place);
addEventListener("hashchange", close);

/** `submit(values, changed)` gets every field, and those that the user changed. If it throws, the form stays. */
export const openForm = (form) => render(html`<${Dialog} key=${Date.now()} ...${form} />`, place);

function Dialog({ title, text, fields = [], action = t("Save", "保存"), done = t("Saved", "已保存"), submit }) {
  const dialog = useRef();
  const [{ busy, error }, setProgress] = useState({});
  useLayoutEffect(() => dialog.current.showModal(), []);

  async function onSubmit(event) {
    event.preventDefault();
    if (busy) return;
    setProgress({ busy: true });
    try {
      await submit(...collect(fields, dialog.current.querySelectorAll("[name]")));
      close();
      toast(done);
    } catch (error) {
      setProgress({ error });
    }
  }

  return html`
    <dialog ref=${dialog} onclose=${close} aria-label=${title}>
      <form onSubmit=${onSubmit} autocomplete="off">
        <h2>${title}</h2>
        ${text && html`<p class="quiet">${text}</p>`}
        <div class="fields">${fields.map((field) => html`<${Field} ...${field} />`)}</div>
        <footer>
          ${error && html`<${Notice} tone="critical">${error.message}<//>`}
          <${Button} onClick=${close}>${t("Cancel", "取消")}<//>
          <${Button} type="submit" kind="primary" disabled=${busy}>
            ${busy ? t("Working…", "处理中…") : action}
          <//>
        </footer>
      </form>
    </dialog>`;
}

export const Field = (field) => html`
  <label class="field ${field.type ?? "text"}">
    <span>${field.label}${field.unit && html`<small> ${field.unit}</small>`}</span>
    ${control(field)}
    ${field.hint && html`<small>${field.hint}</small>`}
  </label>`;

function control(field) {
  const common = { name: field.name, required: field.required };
  const filled = { ...common, defaultValue: initialText(field) };
  switch (field.type) {
    case "note":
      return html`<textarea rows="4" maxlength="4000" ...${filled} />`;
    case "time":
      return html`<input type="datetime-local" max="2200-01-01T00:00" ...${filled} />`;
    case "check":
      return html`<input type="checkbox" ...${common} />`;
    case "select":
      return html`
        <select ...${common}>${field.options.map(([value, label]) => html`<option value=${value}>${label}</option>`)}</select>`;
  }
  // A phone's number pad has no minus sign.
  const inputmode = field.type === "number" ? "decimal" : "text";
  const list = field.suggestions && `suggestions-${field.name}`;
  return html`
    <input type="text" maxlength="100" inputmode=${inputmode} list=${list} ...${filled} />
    ${list && html`<datalist id=${list}>${field.suggestions.map((each) => html`<option value=${each} />`)}</datalist>`}`;
}

function initialText({ type, value }) {
  if (value == null) return "";
  return type === "time" ? localTime(value).replace(" ", "T") : String(value);
}

function collect(fields, controls) {
  const entries = fields.map((field, index) => [field.name, valueOf(field, controls[index])]);
  const changed = entries.filter((_, index) => controls[index].value !== initialText(fields[index]));
  return [Object.fromEntries(entries), Object.fromEntries(changed)];
}

function valueOf({ type, label }, control) {
  if (type === "check") return control.checked;
  if (type === "select") return control.value || null;
  const text = control.value.trim();
  if (!text) return null;
  if (type === "time") return new Date(text).toISOString();
  if (type !== "number" && type !== "signed") return text;
  if (Number.isNaN(parseNumber(text))) {
    control.focus();
    throw new Error(t(`${label}: “${text}” is not a number. Write it like 54.5.`, `${label}：“${text}”不是数字，请按 54.5 的格式填写。`));
  }
  return parseNumber(text);
}

export const withoutEmpty = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));
