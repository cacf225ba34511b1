import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import type { Agent } from "../api/types";
import { Checkbox, SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Note } from "../ui/Note";
import { imagesQuery, imageSupportQuery } from "./queries";

export function imageOf(entries: Entries) {
  return { image: entries.text("image") || null, root: entries.list("root").length > 0 };
}

/** What an agent's boxes run on, and whether with root. */
export function ImageFields({ agent }: { agent?: Agent }) {
  const { data: images = [] } = useQuery(imagesQuery);
  const { data: support } = useQuery(imageSupportQuery);
  const [image, setImage] = useState(agent?.image ?? "");
  const [wantsRoot, setWantsRoot] = useState(agent?.root ?? false);

  const byDefault = images.find((it) => it.is_default)?.name;
  const usual = byDefault ?? (support?.unpacks_images ? "the server’s own programs" : undefined);
  // Until the lists are there, saving must keep what the agent has.
  const names = new Set([...images.map(({ name }) => name), ...(agent?.image ? [agent.image] : [])]);
  const mayHaveRoot = agent?.root === true || (support?.gives_root === true && Boolean(image || byDefault));
  const root = wantsRoot && mayHaveRoot;
  const whyNot =
    support?.gives_root === false ? "Only the native backend gives root." : "Root needs an image.";
  return (
    <>
      <SelectField label="Image" name="image" value={image} onChange={({ target }) => setImage(target.value)}>
        <option value="">{usual ? `The default: ${usual}` : "The default"}</option>
        {[...names].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </SelectField>
      <div className="-mt-2">
        <Checkbox
          label="Members are root in their box"
          name="root"
          checked={root}
          disabled={!mayHaveRoot}
          onChange={({ target }) => setWantsRoot(target.checked)}
        />
        <p className="text-xs/normal text-muted">
          {mayHaveRoot
            ? "Installed packages then last. A box reaches nothing more than without root."
            : whyNot}
        </p>
      </div>
      {agent?.root && (!root || image !== (agent.image ?? "")) && (
        <Note tone="warning">
          At its next start, each box loses what was installed as root. Its home stays.
        </Note>
      )}
    </>
  );
}
