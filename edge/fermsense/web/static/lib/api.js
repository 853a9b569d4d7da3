// Requests to the node.
import { t } from "./language.js";
import { translate } from "./messages.js";
import { useEffect, useRef, useState } from "./preact.js";
import { queryString } from "./route.js";

const READ_PATIENCE_MS = 8000;
const COMMAND_PATIENCE_MS = 300_000;

export class Refusal extends Error {
  constructor(status, english) {
    super(translate(english));
    Object.assign(this, { status, english });
  }
}

async function exchange(path, options, patience) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), patience);
  try {
    const response = await fetch(`api/${path}`, { ...options, signal: abort.signal });
    const text = await response.text();
    if (!response.ok) throw new Refusal(response.status, JSON.parse(text).message);
    return text;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Error(
      options.body
        ? t("The node did not answer. See whether this took effect before you repeat it.", "节点没有应答。请先确认操作是否已生效，再决定是否重试。")
        : t("The node cannot be reached.", "无法连接节点。"),
    );
  } finally {
    clearTimeout(timer);
  }
}

export const read = (path) => exchange(path, {}, READ_PATIENCE_MS);

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return JSON.parse(await exchange(path, options, COMMAND_PATIENCE_MS));
}

/** A view's answer, read again whenever `stamp` changes. `data` keeps its identity while its content does. */
export function useApi(view, parameters, stamp) {
  const path = view && `${view}?${queryString(parameters)}`;
  const [answer, setAnswer] = useState({});
  const turns = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    if (!path) return;
    const turn = ++turns.asked;
    const show = (update) => {
      if (turn < turns.shown) return;
      turns.shown = turn;
      setAnswer((last) => update(last.path === path ? last : { path }));
    };
    read(path).then(
      (text) => show((last) => ({ path, text, data: last.text === text ? last.data : JSON.parse(text) })),
      (error) => show((last) => ({ ...last, error })),
    );
  }, [path, stamp]);
  return answer.path === path ? answer : {};
}
