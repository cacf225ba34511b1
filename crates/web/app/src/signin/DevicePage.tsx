import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { AllowOrDeny } from "../account/AllowOrDeny";
import { Doorway, HomeLink } from "../account/Doorway";
import { Particulars } from "../account/Particulars";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { FailureNote } from "../ui/FailureNote";
import { TextField, verbatim } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { type Entries, Form } from "../ui/Form";
import { formatUntil } from "../ui/format";
import { Note } from "../ui/Note";
import type { DevicePreview } from "./queries";
import { scopeSummaries } from "./terms";

interface Waiting {
  code: string;
  device: DevicePreview;
}

/** Where a member lets `rowhouse login` in. The code is always typed, so that no link can stand in for that. */
export function DevicePage() {
  const [waiting, setWaiting] = useState<Waiting>();
  if (waiting) return <Question {...waiting} />;

  async function lookUp(entries: Entries) {
    const code = entries.text("code");
    const device = await bodyOf(api.POST("/api/v1/device-requests/lookup", { body: { user_code: code } }));
    setWaiting({ code, device });
  }

  return (
    <Doorway title="Sign in a command line" lead="Type the code that “rowhouse login” shows.">
      <Form submit="Continue" onSubmit={lookUp}>
        <TextField
          label="Code"
          name="code"
          placeholder="XXXX-XXXX"
          autoComplete="off"
          required
          autoFocus
          {...verbatim}
          autoCapitalize="characters"
        />
      </Form>
    </Doorway>
  );
}

function Question({ code, device: { label, address, is_nearby, scopes, expires_in_s } }: Waiting) {
  const me = useMe();
  const deciding = useMutation({
    mutationFn: (allow: boolean) =>
      api.POST("/api/v1/device-decisions", { body: { user_code: code, allow } }),
  });
  if (deciding.isSuccess) return <Outcome isAllowed={deciding.variables} />;

  const facts = {
    "It calls itself": <Foreign text={label || "Nothing"} />,
    "Its address": address,
    "It can do": scopes.map((scope) => <p key={scope}>{scopeSummaries[scope]}</p>),
    "That ends":
      expires_in_s === null ? "When you sign it out" : formatUntil(new Date(expires_in_s * 1000).toJSON(), 0),
    "Your account": me.name,
  };
  return (
    <Doorway title="Let this device act as you?" lead="You can sign it out in Settings, under Devices.">
      <div className="flex flex-col gap-5">
        <Particulars of={facts} />
        <Note tone="warning">
          {!is_nearby && "It is at another address than this browser. "}
          Allow it only if you have just run “rowhouse login” yourself. If someone sent you the code, deny it.
        </Note>
        <FailureNote error={deciding.error} />
        <AllowOrDeny given={deciding.isPending ? deciding.variables : undefined} onAnswer={deciding.mutate} />
      </div>
    </Doorway>
  );
}

function Outcome({ isAllowed }: { isAllowed: boolean }) {
  return (
    <Doorway
      title={isAllowed ? "The device is let in" : "The device is turned away"}
      lead={isAllowed ? "Go back to its terminal." : "Its code no longer works."}
    >
      <HomeLink />
    </Doorway>
  );
}
