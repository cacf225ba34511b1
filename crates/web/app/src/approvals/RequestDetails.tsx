import { useMemo } from "react";

import type { Approval } from "../api/types";
import { Foreign } from "../ui/Foreign";
import { formatHost, plural } from "../ui/format";
import { argumentFields } from "./request";

/** Beyond either, the end of a request may be out of view, and the card says so. */
const SHORT_CHARACTERS = 200;
const SHORT_LINES = 8;

function fieldsOf(approval: Approval): [string, string][] {
  const { kind, host, port, method, path, arguments: json, other_secrets, body } = approval;
  const fields: [string, string][] = [];
  // A card for a host has it in its title.
  if (host && kind !== "host") fields.push(["Host", formatHost(host, port)]);
  if (method) fields.push(["Request", `${method} ${path ?? ""}`]);
  if (other_secrets.length > 0) fields.push(["Also with", other_secrets.join(", ")]);
  if (body)
    fields.push([body.whole ? "Body" : "Start of the body", body.text || "(not text, or not sent yet)"]);
  if (json) fields.push(...(argumentFields(json) ?? [["Arguments", json] as [string, string]]));
  return fields;
}

/** All of what was asked for, as text. */
export function RequestDetails({ approval }: { approval: Approval }) {
  const fields = useMemo(() => fieldsOf(approval), [approval]);
  if (fields.length === 0) return null;

  const whole = fields.map(([name, value]) => name + value).join("\n");
  const lines = whole.split("\n").length;
  const long = whole.length > SHORT_CHARACTERS || lines > SHORT_LINES;
  return (
    <div>
      <dl
        tabIndex={long ? 0 : undefined}
        className={`grid grid-cols-[fit-content(35%)_minmax(0,1fr)] gap-x-4 gap-y-1.5 overflow-y-auto rounded-lg bg-sunken px-3 py-2.5 text-xs/relaxed wrap-anywhere ${long ? "max-h-56" : ""}`}
      >
        {fields.map(([name, value], index) => (
          <div key={index} className="contents">
            <dt className="text-muted">
              <Foreign text={name} />
            </dt>
            <dd className="overflow-hidden font-mono whitespace-break-spaces">
              <Foreign text={value} />
            </dd>
          </div>
        ))}
      </dl>
      {long && (
        <p className="mt-1.5 text-xs text-muted">
          This is {plural(whole.length, "character")} in {plural(lines, "line")}. Read to its end before you
          allow it.
        </p>
      )}
    </div>
  );
}
