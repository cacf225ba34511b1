export const HOME = "/home/agent";

export function childOf(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** The folders from the home, or from the root, down to `path`. */
export function trailTo(path: string): { name: string; path: string }[] {
  const atHome = path === HOME || path.startsWith(`${HOME}/`);
  let step = atHome ? { name: "Home", path: HOME } : { name: "Root", path: "/" };
  const trail = [step];
  for (const name of path.slice(step.path.length).split("/").filter(Boolean)) {
    step = { name, path: childOf(step.path, name) };
    trail.push(step);
  }
  return trail;
}
