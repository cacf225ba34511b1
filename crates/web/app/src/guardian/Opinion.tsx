import { useMutation } from "@tanstack/react-query";
import { ScanEye } from "lucide-react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Approval } from "../api/types";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";

const verdicts: Record<NonNullable<Approval["review"]>["verdict"], string> = {
  fits: "It fits what you asked for.",
  suspicious: "It looks suspicious.",
  unclear: "It is unclear.",
  failed: "There is no opinion.",
};

/** A second model's, or the way to ask for one. */
export function Opinion({ approval }: { approval: Approval }) {
  const asking = useMutation({
    mutationFn: () =>
      api.POST("/api/v1/approvals/{approval}/review", {
        params: { path: { approval: approval.id } },
        body: {},
      }),
    onSuccess: () => refresh("approvals"),
  });
  const { review } = approval;
  return (
    <>
      {review && (
        <div
          role="status"
          className="rounded-lg border border-dashed px-3 py-2.5 text-xs/relaxed wrap-anywhere"
        >
          <p>
            <strong
              className={review.verdict === "suspicious" ? "font-semibold text-danger" : "font-semibold"}
            >
              {verdicts[review.verdict]}
            </strong>{" "}
            <Foreign text={review.reason} />
          </p>
          {review.model && (
            <p className="mt-1 text-muted">
              The opinion of the model {review.model}, which can be misled too.
            </p>
          )}
        </div>
      )}
      {!review?.model && (
        <Button className="self-start" icon={ScanEye} busy={asking.isPending} onClick={() => asking.mutate()}>
          Ask a second model
        </Button>
      )}
      <FailureNote error={asking.error} />
    </>
  );
}
