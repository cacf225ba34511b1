import { CircleAlert } from "lucide-react";

import { Failure } from "../api/failure";
import { Sentence } from "./Sentence";

/** The cause and remedy of `error`, or nothing when there is none. */
export function FailureNote({ error, onRetry }: { error: unknown; onRetry?: () => unknown }) {
  if (!error) return null;
  const { message, remedy } = Failure.from(error);
  return (
    <div role="alert" className="flex gap-2.5 rounded-xl bg-danger-wash px-3.5 py-3 text-left text-sm/normal">
      <CircleAlert className="mt-0.5 text-danger" />
      <div className="min-w-0 wrap-anywhere">
        <p className="font-medium whitespace-pre-line">
          <Sentence text={message} />
        </p>
        <p className="mt-0.5 text-muted">
          <Sentence text={remedy} />
        </p>
        {onRetry && (
          <button type="button" className="mt-1.5 font-medium underline" onClick={() => onRetry()}>
            Try again
          </button>
        )}
      </div>
    </div>
  );
}
