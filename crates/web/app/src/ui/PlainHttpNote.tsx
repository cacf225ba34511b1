import { Note } from "./Note";

/** A browser counts HTTPS and its own machine as secure, and nothing else. */
export function PlainHttpNote() {
  if (window.isSecureContext) return null;
  return (
    <div className="mt-5">
      <Note tone="warning">
        This connection is not encrypted, so others on the network can read what you type. Go on only in a
        network that you trust.
      </Note>
    </div>
  );
}
