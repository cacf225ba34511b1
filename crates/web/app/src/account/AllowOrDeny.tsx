import { useStill } from "../approvals/useStill";
import { Button } from "../ui/Button";

interface AllowOrDenyProps {
  /** The answer that is on its way, if one is. */
  given: boolean | undefined;
  onAnswer: (allow: boolean) => void;
}

/** Lets a program into an account. Allowing works only once the buttons have held still. */
export function AllowOrDeny({ given, onAnswer }: AllowOrDenyProps) {
  const { watched, still, isStill } = useStill();
  const isOpen = given === undefined;
  return (
    <div ref={watched} className="grid grid-cols-2 gap-2">
      <Button busy={given === false} onClick={() => isOpen && onAnswer(false)}>
        Deny
      </Button>
      <Button
        tone="primary"
        busy={given === true}
        aria-disabled={!still}
        onClick={() => isStill() && isOpen && onAnswer(true)}
      >
        Allow
      </Button>
    </div>
  );
}
