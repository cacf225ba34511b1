import type { ConfigChange } from "../api/types";
import { DiffRow } from "../ui/DiffRow";
import { Foreign } from "../ui/Foreign";
import { capitalise } from "../ui/format";

const MOST_LINES = 2_000;

/** What a generation changed, or a rollback would. */
export function Changes({ changes }: { changes: ConfigChange[] }) {
  return (
    <ul className="flex flex-col gap-3">
      {changes.map(({ kind, title, diff }, index) => (
        <li
          key={index}
          aria-label={`${capitalise(kind)} ${title}`}
          className="overflow-hidden rounded-xl border"
        >
          <p className="border-b bg-wash px-3.5 py-2 text-sm font-medium wrap-anywhere">
            {capitalise(kind)} <Foreign text={title} />
          </p>
          <Diff diff={diff} />
        </li>
      ))}
    </ul>
  );
}

/** A unified diff. Of a hunk's heading it shows only that lines were left out before it. */
function Diff({ diff }: { diff: string }) {
  const lines = diff.split("\n").filter((line) => line && !/^@@ -[01][ ,]/.test(line));
  const hidden = lines.length - MOST_LINES;
  return (
    <div className="py-2 font-mono text-xs/relaxed">
      {lines.slice(0, MOST_LINES).map((line, index) => (
        <Line key={index} line={line} />
      ))}
      {hidden > 0 && <p className="px-3.5 pt-2 text-muted">{hidden} more lines are not shown.</p>}
    </div>
  );
}

function Line({ line }: { line: string }) {
  const sign = line.charAt(0);
  if (sign === "@") return <DiffRow sign=" ">⋯</DiffRow>;
  const isOfFile = sign === "+" || sign === "-" || sign === " ";
  return (
    <DiffRow sign={isOfFile ? sign : undefined}>
      <Foreign text={isOfFile ? line.slice(1) : line} />
    </DiffRow>
  );
}
