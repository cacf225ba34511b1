import { load, save } from "./storage";

export const themes = ["system", "light", "dark"] as const;
export type Theme = (typeof themes)[number];

export function savedTheme(): Theme {
  return themes.find((theme) => theme === load("theme")) ?? "system";
}

export function applyTheme(theme: Theme) {
  document.documentElement.dataset.theme = theme;
  save("theme", theme);
}
