// A station's notes.
import { useApi } from "../lib/api.js";
import { localTime } from "../lib/format.js";
import { t } from "../lib/language.js";
import { command, live } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { Button, Card, Pending, Quiet } from "./basics.js";
import { openForm } from "./form.js";
import { More } from "./more.js";

export function Notes({ station }) {
  const [limit, setLimit] = useState(5);
  const notes = useApi("notes", { station, limit }, live.stamp(Infinity));
  const add = () => openForm({
    title: t(`Note on ${station}`, `${station} 备注`),
    fields: [{ name: "text", type: "note", label: t("Note", "备注"), required: true }],
    submit: ({ text }) => command("add_note", { station, text: text ?? "" }),
  });
  return html`
    <${Card} title=${t("Notes", "备注")} aside=${html`<${Button} icon="plus" onClick=${add}>${t("Add a note", "添加备注")}<//>`}>
      <${Pending} answer=${notes} />
      ${notes.data?.length === 0 && html`<${Quiet}>${t("No notes yet.", "暂无备注。")}<//>`}
      <ul class="notes">
        ${notes.data?.map((note) => html`<li><small>${localTime(note.time)}</small><p>${note.text}</p></li>`)}
      </ul>
      <${More} shown=${notes.data?.length} limit=${limit} setLimit=${setLimit} />
    <//>`;
}
