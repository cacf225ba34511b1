import { LoaderCircle } from "lucide-react";

import { Markdown } from "../conversation/Markdown";
import { sendMessage } from "../conversation/queries";
import type { Badge } from "../ui/layout";
import { Note } from "../ui/Note";
import { type Commission, isBusy } from "./queries";
import { WordsForm } from "./WordsForm";

const badges: Record<Commission["state"], Exclude<Badge, string>> = {
  working: { text: "At work", tone: "plain" },
  testing: { text: "Testing a draft", tone: "plain" },
  proposed: { text: "Waits for your approval", tone: "accent" },
  stuck: { text: "Stuck", tone: "warning" },
  approved: { text: "Approved", tone: "plain" },
  cancelled: { text: "Cancelled", tone: "plain" },
};

export function badgeOf({ state, question }: Commission): Exclude<Badge, string> {
  return question === null ? badges[state] : { text: "Waits for your answer", tone: "accent" };
}

/** What goes on, or what the Builder needs of its member. Nothing if it has made its proposal or has ended. */
export function Progress({ commission }: { commission: Commission }) {
  const { state, question, cause, conversation } = commission;
  if (isBusy(commission))
    return (
      <p role="status" className="flex items-center gap-2 text-sm text-muted">
        <LoaderCircle className="animate-spin" />
        {state === "testing" ? "The Evaluator runs the cases in fresh boxes…" : "The Builder is at work…"}
      </p>
    );
  if (state === "stuck") return <Note tone="warning">{cause}</Note>;
  if (question === null || conversation === null) return null;
  return (
    <>
      <Markdown text={question || "The Builder was stopped. Tell it how to go on."} />
      <WordsForm
        label="Your answer"
        submit="Answer"
        onSend={(typed) => sendMessage(conversation, typed, [])}
      />
    </>
  );
}
