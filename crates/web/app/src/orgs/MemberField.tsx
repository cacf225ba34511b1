import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ComponentProps, useId, useState } from "react";

import { api, bodyOf } from "../api/client";
import { agentsQuery } from "../api/queries";
import { TextField, verbatim } from "../ui/Field";

const SUGGESTIONS = 8;

interface MemberFieldProps extends ComponentProps<typeof TextField> {
  /** For an owner. */
  wholeOrg?: boolean;
  /** Also suggests `member/agent`. */
  withBoxes?: boolean;
}

/** A member's name, with suggestions from the server, as a team can be too large to list. */
export function MemberField({ wholeOrg = false, withBoxes = false, ...rest }: MemberFieldProps) {
  const list = useId();
  const [q, setQ] = useState("");
  const query = { q, all: wholeOrg, limit: SUGGESTIONS };
  const { data: page } = useQuery({
    queryKey: ["members", "suggested", query],
    queryFn: () => bodyOf(api.GET("/api/v1/members", { params: { query } })),
    placeholderData: keepPreviousData,
  });
  const { data: agents = [] } = useQuery({ ...agentsQuery, enabled: withBoxes });
  const names = page?.items.map(({ name }) => name) ?? [];
  const boxes = withBoxes ? names.flatMap((name) => agents.map((agent) => `${name}/${agent.name}`)) : [];
  return (
    <>
      <TextField
        list={list}
        autoComplete="off"
        onInput={({ currentTarget }) => setQ(currentTarget.value.split("/")[0] ?? "")}
        {...verbatim}
        {...rest}
      />
      <datalist id={list}>
        {[...names, ...boxes].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}
