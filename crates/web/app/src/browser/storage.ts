// `localStorage` throws when it is full or forbidden. What it refuses is kept for the life of the page.
const unsaved = new Map<string, string>();

export function load(key: string): string {
  try {
    return unsaved.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

export function save(key: string, value: string) {
  try {
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

export function forgetAll(keyStart: string) {
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(keyStart)) localStorage.removeItem(key);
  } catch {
    // Then nothing was stored either.
  }
}
