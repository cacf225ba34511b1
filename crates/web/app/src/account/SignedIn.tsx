import { useQuery } from "@tanstack/react-query";
import { Outlet } from "@tanstack/react-router";

import { FailureNote } from "../ui/FailureNote";
import { Loading } from "../ui/Loaded";
import { Doorway } from "./Doorway";
import { MeContext, meQuery } from "./session";
import { SignInPage } from "./SignInPage";

/** Shows sign-in in place of the page, so that the address is still there afterwards. */
export function SignedIn() {
  const { data: me, error, refetch } = useQuery(meQuery);
  if (me === null) return <SignInPage />;
  if (me) {
    return (
      <MeContext key={me.id} value={me}>
        <Outlet />
      </MeContext>
    );
  }
  if (!error) return <Loading />;
  return (
    <Doorway title="Rowhouse is not answering">
      <FailureNote error={error} onRetry={refetch} />
    </Doorway>
  );
}
