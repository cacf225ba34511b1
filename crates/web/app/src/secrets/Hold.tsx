import { Suspense } from "react";

import { Failure } from "../api/failure";
import { FailureNote } from "../ui/FailureNote";
import { LoadingUnseen } from "../ui/Loaded";
import { onUse } from "../ui/onUse";

const HeldDialog = onUse(() => import("./HeldDialog"), "HeldDialog");

/** A message as a person sends it. */
export interface Typed {
  text: string;
  /** Send it even if something in it looks like a credential. */
  as_is?: boolean;
}

interface HoldProps {
  /** The mutation that sent it. */
  sending: { error: unknown; variables?: Typed; reset: () => void };
  onSend: (typed: Typed) => void;
}

/** Why a message was not sent. If that is a credential in it, it asks what to do. */
export function Hold({ sending: { error, variables, reset }, onSend }: HoldProps) {
  const held = error instanceof Failure ? error.credentials : [];
  if (held.length === 0 || !variables) return <FailureNote error={error} />;
  return (
    <Suspense fallback={<LoadingUnseen />}>
      <HeldDialog text={variables.text} held={held} onSend={onSend} onClose={reset} />
    </Suspense>
  );
}
