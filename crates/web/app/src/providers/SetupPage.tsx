import { Link, Navigate, useNavigate } from "@tanstack/react-router";

import { Doorway } from "../account/Doorway";
import { useMe } from "../account/session";
import { buttonStyle } from "../ui/Button";
import { NewProviderForm } from "./NewProviderForm";

/** The operator's second step. It has an address of its own, as the link to the first is used up. */
export function SetupPage() {
  const me = useMe();
  const navigate = useNavigate();
  if (!me.operator) return <Navigate to="/" replace />;

  const skip = (
    <Link to="/setup/internet" replace className={buttonStyle("quiet")}>
      Skip for now
    </Link>
  );
  return (
    <Doorway
      wide
      step="Step 2 of 4"
      title="Connect a model"
      lead="Everyone’s agents will use it, and none of them can read its key."
    >
      <NewProviderForm aside={skip} onAdded={() => navigate({ to: "/setup/internet", replace: true })} />
    </Doorway>
  );
}
