// Turns `[[name]]` and `[[name|label]]` in a note into links.

/** As much of a Markdown syntax tree's node as is needed here. */
interface Node {
  type: string;
  value?: string;
  url?: string;
  children?: Node[];
}

const LINK = /\[\[([^[\]|]+)(?:\|([^[\]]+))?\]\]/g;
const PREFIX = "#name:";

export function splitLinks(text: string): Node[] {
  const nodes: Node[] = [];
  let end = 0;
  for (const { 0: whole, 1: target = "", 2: label = target, index } of text.matchAll(LINK)) {
    if (!target.trim()) continue;
    const url = PREFIX + new URLSearchParams({ name: target.trim() }).toString();
    nodes.push({ type: "text", value: text.slice(end, index) });
    nodes.push({ type: "link", url, children: [{ type: "text", value: label }] });
    end = index + whole.length;
  }
  return [...nodes, { type: "text", value: text.slice(end) }];
}

/** For a preview, in which a link is only its words. */
export function withoutBrackets(text: string) {
  return text.replace(LINK, (_, target: string, label?: string) => label ?? target);
}

/** The name that an address from `splitLinks` leads to. */
export function linkedName(url = "") {
  return url.startsWith(PREFIX) ? new URLSearchParams(url.slice(PREFIX.length)).get("name") : null;
}

function link(node: Node) {
  if (node.type === "link" || !node.children) return;
  node.children.forEach(link);
  node.children = node.children.flatMap((child) =>
    child.type === "text" ? splitLinks(child.value ?? "") : child,
  );
}

/** A plugin for remark. Code is no text node, and so holds no links. */
export const remarkNames = () => link;
