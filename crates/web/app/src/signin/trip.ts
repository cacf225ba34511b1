// A browser's trip to the identity provider, which sends it back to `/sso/callback`.
const KEY = "before-sso";

/** The server has checked that `url` is a web address. */
export function leaveFor(url: string) {
  try {
    sessionStorage.setItem(KEY, location.href);
  } catch {
    // Then the trip ends on the first page.
  }
  location.assign(url);
}

/** The page at which the trip began. */
export function startOfTrip(): string {
  try {
    return sessionStorage.getItem(KEY) ?? "/";
  } catch {
    return "/";
  }
}
