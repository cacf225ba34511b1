import { useMutation, useQuery } from "@tanstack/react-query";
import { Bell, BellOff } from "lucide-react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import { Button, IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { facts, formatDate } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { obstacle, turnOff, turnOn } from "./subscription";

const obstacles = {
  plain_http:
    "Push notifications cannot arrive here, because this connection is not HTTPS. Use Telegram instead, or ask the operator to turn HTTPS on.",
  unsupported:
    "This browser cannot take push notifications. On an iPhone or iPad, choose Share, then Add to Home Screen, and open Rowhouse from there. Or use Telegram.",
  blocked: "This browser blocks notifications from Rowhouse. Allow them in its settings for this site.",
};

export function PushDevices() {
  const me = useMe();
  const devices = useQuery({
    queryKey: ["push-devices"],
    queryFn: () => allOf((query) => api.GET("/api/v1/push/devices", { params: { query } })),
  });
  // Each gives what to tell the member, if anything.
  const change = useMutation({ mutationFn: (work: () => Promise<string | void>) => work() });
  const why = obstacle();
  const canTurnOn = !why && devices.data?.every((device) => !device.current);

  function start() {
    const turning = turnOn(me);
    change.mutate(() => turning);
  }

  const empty = (
    <Empty icon={BellOff} title="No device gets notifications">
      Open this page on your phone or computer, and turn them on there. Your browser’s menu can also install
      Rowhouse as an app.
    </Empty>
  );
  return (
    <Section
      title="Push notifications"
      lead="What comes into your inbox appears on these devices, even while Rowhouse is closed. It passes through the browser’s push service, which cannot read it."
      action={
        canTurnOn && (
          <Button tone="primary" icon={Bell} busy={change.isPending} onClick={start}>
            Turn on here
          </Button>
        )
      }
    >
      {why && <Note tone="warning">{obstacles[why]}</Note>}
      <FailureNote error={change.error} />
      {typeof change.data === "string" && <Note tone="good">{change.data}</Note>}
      <Loaded query={devices}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((device) => (
              <Row
                key={device.id}
                title={device.label || "A browser"}
                badges={[device.current && "This browser"]}
                detail={facts(
                  `Through ${device.service}`,
                  device.expires_at && `signed in until ${formatDate(device.expires_at)}`,
                )}
              >
                <Button onClick={() => change.mutate(() => sendTest(device.id))}>Test</Button>
                <IconButton
                  icon={BellOff}
                  label="Turn off"
                  onClick={() => change.mutate(() => turnOff(me, device))}
                />
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

async function sendTest(device: string) {
  const params = { path: { device } };
  const test = await bodyOf(api.POST("/api/v1/push/devices/{device}/test", { params }));
  // One that its service no longer knows has left the list.
  await refresh("push-devices");
  if (!test.accepted) throw new Failure(test.detail, test.remedy);
  return "A test is on its way. If nothing appears, check the device’s own notification settings.";
}
