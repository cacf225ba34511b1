import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { Token } from "../api/types";
import { Button, buttonStyle } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { facts } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { lifeOf, scopeBadges } from "./terms";

export function Devices() {
  const devices = useQuery({
    queryKey: ["tokens", "devices"],
    queryFn: () => allOf((query) => api.GET("/api/v1/devices", { params: { query } })),
  });
  return (
    <Section
      title="Devices"
      lead="The browsers and command lines that are signed in as you. Sign out any that you do not know."
      action={
        <Link to="/device" className={buttonStyle("plain")}>
          Sign in a command line
        </Link>
      }
    >
      <Loaded query={devices}>
        {(all) => (
          <Rows>
            {all.map((device) => (
              <DeviceRow key={device.id} device={device} />
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function DeviceRow({ device }: { device: Token }) {
  const [asking, setAsking] = useState(false);
  async function signOut() {
    await api.DELETE("/api/v1/tokens/{token}", { params: { path: { token: device.id } } });
    await refresh("tokens");
  }
  return (
    <Row
      title={device.label || "A browser"}
      badges={device.kind === "browser" ? [device.current && "This browser"] : scopeBadges(device)}
      detail={facts(device.address, lifeOf(device))}
    >
      {!device.current && <Button onClick={() => setAsking(true)}>Sign out</Button>}
      {asking && (
        <Confirm
          title="Sign this device out?"
          description="Whatever it has open ends at once."
          action="Sign out"
          onConfirm={signOut}
          onClose={() => setAsking(false)}
        />
      )}
    </Row>
  );
}
