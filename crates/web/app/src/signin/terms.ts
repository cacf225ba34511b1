import type { Token } from "../api/types";
import { facts, formatAgo, formatDate, formatUntil } from "../ui/format";
import type { TokenScope } from "./queries";

export const DAY_S = 86_400;

export const scopeSummaries: Record<TokenScope, string> = {
  all: "All that you may do",
  read: "Read conversations, files and settings",
  chat: "Talk to agents",
  box: "Run commands and change files in your boxes",
};

/** When a token or a device began, was last used and ends. */
export function lifeOf({ created_at, last_used_at, expires_at }: Token) {
  return facts(
    `Created ${formatDate(created_at)}`,
    last_used_at ? `last used ${formatAgo(last_used_at)}` : "never used",
    expires_at ? `expires ${formatUntil(expires_at)}` : "does not expire",
  );
}

export function scopeBadges({ scopes }: Token) {
  return scopes.map((text) => ({ text, tone: "plain" as const }));
}
