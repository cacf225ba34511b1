import { Image } from "lucide-react";
import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components, type ExtraProps } from "react-markdown";
import remarkGfm from "remark-gfm";

import { CodeBlock } from "./CodeBlock";

/** Only links that leave the app. A relative one would point at our own API, with the reader's cookie. */
export function Outbound({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Fenced({ node }: ExtraProps) {
  const code = node?.children[0];
  if (code?.type !== "element") return null;
  const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
  const language = /^language-(.+)/.exec(String(code.properties.className))?.[1];
  return <CodeBlock code={text.replace(/\n$/, "")} language={language} />;
}

export const components: Components = {
  a: Outbound,
  pre: Fenced,
  // Fetching an image would let a hostile answer carry data out in its address, so it becomes a link.
  img: ({ src, alt }) => (
    <Outbound href={src}>
      <Image className="mr-1 inline align-[-0.15em]" />
      {alt || "Image"}
    </Outbound>
  ),
  // Only a list of tasks has any.
  input: ({ checked }) => <input type="checkbox" disabled checked={checked} aria-label="Done" />,
  table: ({ children }) => (
    <div tabIndex={0} className="overflow-x-auto">
      <table>{children}</table>
    </div>
  ),
};

const plugins = [remarkGfm];

/** A model's Markdown. Raw HTML in it shows as text. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={plugins} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
