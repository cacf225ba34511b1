// Which of the member's teams this tab acts in. Each tab has its own, so a switch in one redirects no other.
import { load, save } from "../browser/storage";
import { cachedMe } from "./cache";

export const TEAM_HEADER = "X-Rowhouse-Team";

const KEY = "team";

/** Until it is known who is signed in: this tab's last team, or else the browser's. Empty for the member's first. */
export function currentTeam(): string {
  const known = cachedMe()?.team;
  try {
    return known ?? sessionStorage.getItem(KEY) ?? load(KEY);
  } catch {
    return load(KEY);
  }
}

export function rememberTeam(team: string) {
  save(KEY, team);
  try {
    sessionStorage.setItem(KEY, team);
  } catch {
    // Then all tabs share the browser's.
  }
}

/** Loads the page anew, so that nothing that was cached or open for one team shows in another. */
export function switchTeam(team: string, address = "/") {
  rememberTeam(team);
  location.assign(address);
}

/** For a socket, a link or an upload, which carry no header of ours. */
export function inTeam(path: string) {
  const team = currentTeam();
  return team ? `${path}${path.includes("?") ? "&" : "?"}in_team=${encodeURIComponent(team)}` : path;
}
