import { useMutation, useQuery } from "@tanstack/react-query";
import { ImageUp } from "lucide-react";
import { useRef, useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { TextField } from "../ui/Field";
import { FilePicker } from "../ui/FilePicker";
import { type Entries, Form } from "../ui/Form";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { AllOrgs } from "./AllOrgs";
import { OrgLogo } from "./OrgLogo";
import { fileBody, orgQuery } from "./queries";

export function Org() {
  const me = useMe();
  const org = useQuery(orgQuery);
  const [saved, setSaved] = useState(false);

  async function rename(entries: Entries) {
    await api.PATCH("/api/v1/org", { body: { display_name: entries.text("display_name") } });
    await refresh("org", "orgs");
    setSaved(true);
  }

  return (
    <>
      <Section
        title="Org"
        lead={`Its name and logo stand at the top of everyone’s menu. To sign in, it is “${me.org}”.`}
      >
        <Loaded query={org}>
          {({ display_name, logo_revision }) => (
            <>
              <LogoField hasLogo={logo_revision !== null} />
              <Form
                submit="Save"
                onSubmit={rename}
                aside={
                  <span role="status" className="text-sm text-muted">
                    {saved && "Saved"}
                  </span>
                }
              >
                <TextField
                  label="Display name"
                  name="display_name"
                  placeholder="Rowhouse"
                  defaultValue={display_name}
                  onChange={() => setSaved(false)}
                />
              </Form>
            </>
          )}
        </Loaded>
      </Section>
      {me.operator && <AllOrgs />}
    </>
  );
}

function LogoField({ hasLogo }: { hasLogo: boolean }) {
  const picker = useRef<HTMLInputElement>(null);
  const changing = useMutation({
    mutationFn: (file: File | null) =>
      file ? api.PUT("/api/v1/org/logo", fileBody(file)) : api.DELETE("/api/v1/org/logo"),
    onSuccess: () => refresh("org"),
  });
  return (
    <>
      <div className="flex items-center gap-4">
        <OrgLogo size={56} />
        <div className="flex flex-col gap-1.5">
          <div className="flex gap-2">
            <Button icon={ImageUp} busy={changing.isPending} onClick={() => picker.current?.click()}>
              Choose a logo
            </Button>
            {hasLogo && (
              <Button tone="quiet" onClick={() => changing.mutate(null)}>
                Remove
              </Button>
            )}
          </div>
          <p className="text-xs text-muted">PNG, JPEG, GIF or WebP, up to 256 KiB. A square looks best.</p>
        </div>
        <FilePicker
          ref={picker}
          accept="image/png,image/jpeg,image/gif,image/webp"
          onFiles={([file]) => file && changing.mutate(file)}
        />
      </div>
      <FailureNote error={changing.error} />
    </>
  );
}
