// Says the daemon's English sentences in the page's language, with local times. What is unknown stays as it came.
import { localTime } from "./format.js";
import { t } from "./language.js";
import { PHRASES } from "./phrases.js";
import { term } from "./words.js";

const UTC_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;
const LONGEST = 1000;

// Without a final full stop, a phrase runs to the next semicolon or to the end.
const patterns = PHRASES.map(([english, chinese, onThePage]) => {
  const parts = english.split("{}").map((part) => part.replace(/[.*+?^$()|[\]{}\\]/g, "\\$&"));
  const ending = english.endsWith(".") ? "(?: |$)" : "(?=; |$)";
  return { pattern: new RegExp(`^${parts.join("((?:(?!\\. |; ).)+?)")}${ending}`), chinese, onThePage };
});

export function translate(text) {
  return (text.length > LONGEST ? text : phrases(text)).replace(UTC_TIME, localTime).trim();
}

function phrases(text) {
  if (!text) return "";
  if (text.startsWith("; ")) return t("; ", "；") + phrases(text.slice(2));
  for (const { pattern, chinese, onThePage } of patterns) {
    const match = pattern.exec(text);
    if (!match) continue;
    const template = t(onThePage && `${onThePage} `, chinese);
    const said = template?.replace(/\{(\d)(\*?)\}/g, (_, n, nested) => (nested ? phrases(match[n]) : names(match[n])));
    return (said ?? match[0]) + phrases(text.slice(match[0].length));
  }
  const [unknown] = /^.+?(\. |(?=; )|$)/s.exec(text);
  return unknown + phrases(text.slice(unknown.length));
}

const names = (list) => list.split(", ").map((name) => name.split(".").map(term).join(".")).join(t(", ", "、"));
