import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";

import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";

/** Fetches one more page as it scrolls into view, or is pressed. Give it a new `key` for each page. */
export function MoreEvents({ label, load }: { label: string; load: () => Promise<void> }) {
  const button = useRef<HTMLButtonElement>(null);
  const { mutate, isIdle, isPending, error } = useMutation({ mutationFn: load });

  useEffect(() => {
    if (!isIdle || !button.current) return;
    const observer = new IntersectionObserver((changes) => {
      if (!changes.some((change) => change.isIntersecting)) return;
      observer.disconnect();
      mutate();
    });
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [isIdle, mutate]);

  return (
    <>
      <FailureNote error={error} />
      <Button
        ref={button}
        tone="quiet"
        className="self-center"
        busy={isPending}
        onClick={() => isPending || mutate()}
      >
        {label}
      </Button>
    </>
  );
}
