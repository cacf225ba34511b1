import { type ComponentType, lazy, Suspense } from "react";

import { CopyButton } from "../ui/CopyButton";

interface CodeProps {
  code: string;
  language?: string;
}

const Plain = ({ code }: CodeProps) => code;

// Colour is not worth an error page, so code stays plain when the highlighter cannot be fetched.
const Highlighted = lazy<ComponentType<CodeProps>>(() =>
  import("./Highlighted").then(
    (module) => ({ default: module.Highlighted }),
    () => ({ default: Plain }),
  ),
);

export function CodeBlock({ code, language }: CodeProps) {
  return (
    <div className="rounded-xl border bg-sunken">
      <div className="flex items-center justify-between pt-1 pr-1 pl-4 text-xs text-muted">
        <span className="truncate">{language ?? "text"}</span>
        <CopyButton text={code} label="Copy code" />
      </div>
      <pre
        tabIndex={0}
        className="overflow-x-auto rounded-b-xl -outline-offset-2 px-4 pb-3.5 text-[0.8125rem]/relaxed"
      >
        <code>
          <Suspense fallback={code}>
            {language ? <Highlighted code={code} language={language} /> : code}
          </Suspense>
        </code>
      </pre>
    </div>
  );
}
