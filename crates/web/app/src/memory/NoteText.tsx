import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

import { components, Outbound } from "../conversation/Markdown";
import { linkedName, remarkNames } from "./links";

/** To all that is known about a name. */
export function NameLink({ name, children = name }: { name: string; children?: ReactNode }) {
  return (
    <Link
      to="/memory"
      search={{ about: name }}
      className="text-accent underline decoration-accent/40 underline-offset-2 hover:decoration-accent"
    >
      {children}
    </Link>
  );
}

const withNames: Components = {
  ...components,
  a: ({ href, children }) => {
    const name = linkedName(href);
    return name ? <NameLink name={name}>{children}</NameLink> : <Outbound href={href}>{children}</Outbound>;
  },
};

const plugins = [remarkGfm, remarkNames];

/** An agent may have written it, so it can do no more than a reply can. */
export function NoteText({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={plugins} components={withNames}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
