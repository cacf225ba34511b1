import { useMutation } from "@tanstack/react-query";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { useStill } from "../approvals/useStill";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { formatUntil } from "../ui/format";
import { aboutRun, type RunDetail } from "./queries";
import { Verbatim } from "./Verbatim";

type Asked = NonNullable<RunDetail["question"]>;

const titles: Record<Asked["kind"], string> = {
  start: "May it start?",
  approval: "May it go on?",
  cut_off: "Should the step run again?",
};

/** As an approval's card, it takes a click only once it has stayed in one place. */
export function Question({
  run,
  question: { id, kind, text, expires_at },
}: {
  run: string;
  question: Asked;
}) {
  const { watched, still, isStill } = useStill();
  const deciding = useMutation({
    mutationFn: (approve: boolean) =>
      api.POST("/api/v1/workflow-runs/{run}/decision", { ...aboutRun(run), body: { approve, question: id } }),
    onSettled: () => refresh("workflow-run"),
  });
  const answer = (approve: boolean) => ({
    busy: deciding.isPending && deciding.variables === approve,
    "aria-disabled": !still,
    onClick: () => isStill() && !deciding.isPending && deciding.mutate(approve),
  });
  return (
    <section aria-label={titles[kind]} className="flex flex-col gap-3 rounded-xl border border-accent p-4">
      <h3 className="font-medium">{titles[kind]}</h3>
      <Verbatim whole label={`Unanswered, it counts as refused ${formatUntil(expires_at)}.`} text={text} />
      <div ref={watched} className="flex gap-2">
        <Button tone="primary" {...answer(true)}>
          Approve
        </Button>
        <Button {...answer(false)}>Refuse</Button>
      </div>
      <FailureNote error={deciding.error} />
    </section>
  );
}
