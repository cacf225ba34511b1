import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import { memo, type ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";

/** Longer code stays plain: it is coloured again with each piece that streams in. */
const LONGEST_CODE = 20_000;

const lowlight = createLowlight(common);

export const Highlighted = memo(function Highlighted({
  code,
  language,
}: {
  code: string;
  language?: string;
}) {
  if (!language || code.length > LONGEST_CODE || !lowlight.registered(language)) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs }) as ReactNode;
});
