// Light or dark: the system's choice, until the reader makes one.

const KEY = "latent.theme.1";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(KEY) ?? "";

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem(KEY, root.dataset.theme);
}
