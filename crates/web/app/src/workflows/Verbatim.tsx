import { Foreign } from "../ui/Foreign";

/** Text as it is, under a label. With `whole` it does not scroll by itself, so nobody gets past it unread. */
export function Verbatim({ label, text, whole }: { label: string; text: string; whole?: boolean }) {
  return (
    <figure aria-label={label} className="min-w-0">
      <figcaption className="mb-1 text-xs text-muted">{label}</figcaption>
      <pre
        tabIndex={whole ? undefined : 0}
        className={`rounded-lg bg-sunken px-3 py-2.5 text-xs/relaxed whitespace-break-spaces text-ink wrap-anywhere ${whole ? "overflow-hidden" : "max-h-72 overflow-y-auto"}`}
      >
        <Foreign text={text.replace(/\n$/, "")} />
      </pre>
    </figure>
  );
}
