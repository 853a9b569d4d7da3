// The address after the # says what is shown, so Back, reload and bookmarks work.

export function link(view, parameters = {}) {
  const query = queryString(parameters);
  return `#/${view}${query && `?${query}`}`;
}

export const queryString = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)).toString();

export function currentRoute() {
  const [view, query] = location.hash.slice(2).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}
