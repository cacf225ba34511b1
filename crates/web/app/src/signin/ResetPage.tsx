import { useQuery } from "@tanstack/react-query";
import { useLocation } from "@tanstack/react-router";

import { BrokenLink } from "../account/BrokenLink";
import { Doorway } from "../account/Doorway";
import { NewPasswordField } from "../account/NewPasswordField";
import { api, bodyOf } from "../api/client";
import { type Entries, Form } from "../ui/Form";
import { Loading } from "../ui/Loaded";
import { Note } from "../ui/Note";

/** Takes a reset link. The token is in the fragment, which no server or proxy logs. */
export function ResetPage() {
  const token = useLocation().hash;
  const { data: reset, error } = useQuery({
    queryKey: ["reset", token],
    queryFn: () => bodyOf(api.POST("/api/v1/password-resets/lookup", { body: { token } })),
    staleTime: Infinity,
    retry: false,
  });

  async function accept(entries: Entries) {
    const body = { token, password: entries.exact("password") };
    await api.POST("/api/v1/password-resets/accept", { body });
    location.replace("/");
  }

  if (reset) {
    return (
      <Doorway
        title="Choose a new password"
        lead={`For ${reset.name} in the org “${reset.org}”. Other browsers are signed out. API tokens go on working until you revoke them.`}
      >
        <Form submit="Set password" onSubmit={accept}>
          <input hidden readOnly autoComplete="username" value={reset.name} />
          <NewPasswordField label="New password" />
          {reset.second_factor && <Note tone="warning">This also turns your authenticator app off.</Note>}
          {reset.single_sign_on && (
            <Note tone="warning">Single sign-on will no longer lead to this account.</Note>
          )}
        </Form>
      </Doorway>
    );
  }
  if (!error) return <Loading />;
  return <BrokenLink error={error} />;
}
