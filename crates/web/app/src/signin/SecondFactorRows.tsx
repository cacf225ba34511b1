import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { CopyButton, CopyField } from "../ui/CopyButton";
import { Dialog, FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Row } from "../ui/layout";
import { QrCode } from "../ui/QrCode";
import { ProofFields, proofOf } from "./fields";
import type { SecondFactorSeed, SignInMethods } from "./queries";

export function SecondFactorRows({ methods }: { methods: SignInMethods }) {
  const { second_factor: isOn, recovery_codes_left: left } = methods;
  const [asking, setAsking] = useState<"on" | "off" | "codes">();
  const [codes, setCodes] = useState<string[]>();
  const close = () => setAsking(undefined);

  async function showCodes({ recovery_codes }: { recovery_codes: string[] }) {
    close();
    setCodes(recovery_codes);
    await refresh("sign-in", "tokens");
  }

  async function turnOff(entries: Entries) {
    await api.POST("/api/v1/me/second-factor/removal", { body: proofOf(entries) });
    await refresh("sign-in");
  }

  async function renew(entries: Entries) {
    await showCodes(await bodyOf(api.POST("/api/v1/me/recovery-codes", { body: proofOf(entries) })));
  }

  return (
    <>
      <Row
        title="Authenticator app"
        badges={[isOn && "On"]}
        detail="Signing in takes a code from your phone besides your password."
      >
        <Button onClick={() => setAsking(isOn ? "off" : "on")}>{isOn ? "Turn off" : "Turn on"}</Button>
        {asking === "on" && <SetUpDialog onDone={showCodes} onClose={close} />}
        {asking === "off" && (
          <FormDialog
            title="Turn your authenticator app off?"
            description="Your password alone will sign you in."
            submit="Turn off"
            tone="danger"
            onSubmit={turnOff}
            onClose={close}
          >
            <ProofFields withCode />
          </FormDialog>
        )}
        {codes && <CodesDialog codes={codes} onClose={() => setCodes(undefined)} />}
      </Row>
      {isOn && (
        <Row title="Recovery codes" detail={`${left} left. Each stands in for the app once.`}>
          <Button onClick={() => setAsking("codes")}>Replace</Button>
          {asking === "codes" && (
            <FormDialog
              title="Replace your recovery codes"
              description="The old ones stop working."
              submit="Replace"
              onSubmit={renew}
              onClose={close}
            >
              <ProofFields withCode />
            </FormDialog>
          )}
        </Row>
      )}
    </>
  );
}

interface SetUpProps {
  onDone: (codes: { recovery_codes: string[] }) => Promise<void>;
  onClose: () => void;
}

function SetUpDialog({ onDone, onClose }: SetUpProps) {
  const [seed, setSeed] = useState<SecondFactorSeed>();
  const cancel = <Button onClick={onClose}>Cancel</Button>;

  async function begin(entries: Entries) {
    setSeed(await bodyOf(api.POST("/api/v1/me/second-factor", { body: proofOf(entries) })));
  }

  async function confirm(entries: Entries) {
    await onDone(await bodyOf(api.PUT("/api/v1/me/second-factor", { body: { code: entries.text("code") } })));
  }

  const description = seed
    ? "Scan this with the app, or give it the key. Turning it on signs you out of other browsers."
    : "First show that it is you.";
  return (
    <Dialog title="Add an authenticator app" description={description} onClose={onClose}>
      {seed ? (
        <Form key="confirm" submit="Turn on" onSubmit={confirm} aside={cancel}>
          <div className="flex justify-center">
            <QrCode text={seed.uri} label="QR code for your authenticator app" />
          </div>
          <CopyField label="Key" text={seed.seed} />
          <TextField
            label="Code"
            name="code"
            hint="The six digits that the app now shows."
            inputMode="numeric"
            autoComplete="one-time-code"
            required
            autoFocus
          />
        </Form>
      ) : (
        <Form key="begin" submit="Continue" onSubmit={begin} aside={cancel}>
          <ProofFields withCode={false} />
        </Form>
      )}
    </Dialog>
  );
}

function CodesDialog({ codes, onClose }: { codes: string[]; onClose: () => void }) {
  return (
    <Dialog
      title="Your recovery codes"
      description="Keep them apart from your phone. They are not shown again."
      onClose={onClose}
    >
      <div className="flex items-start justify-between gap-2 rounded-xl bg-wash p-4">
        <ul aria-label="Recovery codes" className="font-mono text-sm/relaxed">
          {codes.map((code) => (
            <li key={code}>{code}</li>
          ))}
        </ul>
        <CopyButton text={codes.join("\n")} label="Copy" />
      </div>
      <div className="mt-5 flex justify-end">
        <Button tone="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
