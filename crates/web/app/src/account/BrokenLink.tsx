import { Link } from "@tanstack/react-router";

import { buttonStyle } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Doorway } from "./Doorway";

/** For an invite or a reset link that the server has refused. */
export function BrokenLink({ error }: { error: Error }) {
  return (
    <Doorway title="This link does not work">
      <FailureNote error={error} />
      <Link to="/" className={`${buttonStyle("plain")} mt-5 w-full`}>
        Go to sign-in
      </Link>
    </Doorway>
  );
}
