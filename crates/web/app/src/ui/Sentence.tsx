/** The server writes its messages for a terminal too, with names and commands between backticks. */
export function Sentence({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <code key={index} className="rounded-sm bg-wash px-1 text-[0.9em]">
        {part}
      </code>
    ),
  );
}
