import { type ErrorComponentProps, Link } from "@tanstack/react-router";
import { Compass } from "lucide-react";

import { Doorway, HomeLink } from "../account/Doorway";
import { buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";

export function MissingPage() {
  const home = (
    <Link to="/" className={buttonStyle("plain")}>
      Start a conversation
    </Link>
  );
  return (
    <Empty icon={Compass} title="There is nothing here" action={home}>
      It may have been deleted, or it may not be yours to see.
    </Empty>
  );
}

/** For an address that no route has, which is shown without the sidebar. */
export function UnknownAddress() {
  return (
    <Doorway title="There is nothing here" lead="The address may be mistyped, or cut short.">
      <HomeLink />
    </Doorway>
  );
}

/** Mostly seen when the server was upgraded under an open page, whose unloaded scripts are then gone. */
export function CrashPage({ error }: ErrorComponentProps) {
  return (
    <div className="m-auto max-w-md p-6">
      <FailureNote error={error} onRetry={() => location.reload()} />
    </div>
  );
}
