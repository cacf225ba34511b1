import { clsx } from "clsx";
import type { ReactNode } from "react";

import { useMe } from "../account/session";
import type { Budget } from "../api/types";
import { facts, formatUntil } from "../ui/format";
import { Row } from "../ui/layout";
import { amountUsed, capName, percentUsed } from "./caps";

/** A cap, and how much of it is used. */
export function CapRow({ budget, children }: { budget: Budget; children?: ReactNode }) {
  const title = capName(budget, useMe().name);
  const percent = percentUsed(budget);
  const spent = percent === 100;
  const forEach = budget.scope === "member" && budget.member === null;

  const detail = (
    <>
      <div
        role="meter"
        aria-label="Used"
        aria-valuenow={percent}
        className="my-2 h-1.5 overflow-hidden rounded-full bg-wash"
      >
        <div
          className={clsx(
            "h-full rounded-full",
            spent ? "bg-danger" : budget.warning ? "bg-warning" : "bg-accent",
          )}
          style={{ width: `${percent}%` }}
        />
      </div>
      {facts(
        `${forEach ? "You have used " : ""}${amountUsed(budget)}`,
        `starts again ${formatUntil(budget.resets_at)}`,
        budget.own && "self-imposed",
      )}
    </>
  );
  return (
    <Row
      title={title}
      badges={[
        spent
          ? { text: "Used up", tone: "danger" }
          : budget.warning && { text: `${percent}% used`, tone: "warning" },
      ]}
      detail={detail}
    >
      {children}
    </Row>
  );
}
