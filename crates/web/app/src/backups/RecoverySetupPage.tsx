import { useQuery } from "@tanstack/react-query";
import { Link, Navigate, useNavigate } from "@tanstack/react-router";

import { Doorway } from "../account/Doorway";
import { useMe } from "../account/session";
import { buttonStyle } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { awaitsConfirmation, statusQuery } from "./queries";
import { RecoveryKeyForm } from "./RecoveryKeyForm";

/** The operator's last step. */
export function RecoverySetupPage() {
  const { operator } = useMe();
  const navigate = useNavigate();
  const status = useQuery({ ...statusQuery, enabled: operator });
  if (!operator || (status.data && !awaitsConfirmation(status.data))) return <Navigate to="/" replace />;

  const later = (
    <Link to="/" replace className={buttonStyle("quiet")}>
      Remind me later
    </Link>
  );
  return (
    <Doorway
      wide
      step="Step 4 of 4"
      title="Keep the recovery key"
      lead="If this server is lost, it opens your backups and the secrets in them. Keep it somewhere else, such as in a password manager."
    >
      <Loaded query={status}>
        {({ recovery_key: key }) => (
          <RecoveryKeyForm
            isNew={key === "new"}
            aside={later}
            onConfirmed={() => navigate({ to: "/", replace: true })}
          />
        )}
      </Loaded>
    </Doorway>
  );
}
