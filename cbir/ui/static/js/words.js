// Numbers as the page says them.

export const number = (n) => Math.round(n).toLocaleString("en");

export const count = (n, one, many = `${one}s`) =>
  `${number(n)} ${Math.round(n) === 1 ? one : many}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export function bytes(n) {
  if (n < 1e6) return `${Math.round(n / 1e3)} kB`;
  return n < 1e9 ? `${(n / 1e6).toFixed(n < 2e7 ? 1 : 0)} MB` : `${(n / 1e9).toFixed(1)} GB`;
}

export function duration(seconds) {
  if (seconds < 55) return `${Math.max(5, Math.round(seconds / 5) * 5)} seconds`;
  return seconds < 5400 ? count(seconds / 60, "minute") : count(seconds / 3600, "hour");
}

export const day = (iso) => new Date(iso).toLocaleDateString(undefined, { dateStyle: "medium" });

/** Join what is known with dots. */
export const facts = (...parts) => parts.filter(Boolean).join(" · ");
