import { FailureNote } from "../ui/FailureNote";
import { Doorway, HomeLink } from "./Doorway";

/** For an invite or a reset link that the server has refused. */
export function BrokenLink({ error }: { error: Error }) {
  return (
    <Doorway title="This link does not work">
      <FailureNote error={error} />
      <HomeLink>Go to sign-in</HomeLink>
    </Doorway>
  );
}
