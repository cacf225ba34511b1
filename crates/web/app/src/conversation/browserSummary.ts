const LABELS = new Map(
  Object.entries({
    open: "Browse",
    snapshot: "Read the page",
    click: "Click",
    double_click: "Double-click",
    hover: "Point at",
    type: "Type",
    key: "Press",
    scroll: "Scroll",
    wait: "Wait for",
    back: "Go back",
    tabs: "Tabs",
    close: "Close the tab",
    screenshot: "Look at the page",
    download: "Download",
    upload: "Upload",
    accept: "Accept the dialog",
    dismiss: "Dismiss the dialog",
  }),
);

/** The words for a call of `browser`. A reference means nothing to a person, so its result names the element. */
export function browserSummary(given: Record<string, string | undefined>, output: string) {
  const label = LABELS.get(given.action ?? "");
  if (!label) return undefined;
  const element = /^\[e\d+ is "(.*)"\.\]\n/.exec(output)?.[1] ?? given.ref;
  const page = /^Tab t\d+: ".*" (\S+)$/m.exec(output)?.[1];
  const subject = [element, given.url, given.text, given.path].filter(Boolean).join(": ");
  return { label, subject: subject || (page ?? "") };
}
