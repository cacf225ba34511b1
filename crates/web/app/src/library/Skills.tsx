import { useQuery } from "@tanstack/react-query";
import { Download, Eye, FolderLock, GraduationCap, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Bundle } from "../api/types";
import { placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { facts, formatBytes, plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { AddDialog } from "./AddDialog";
import { BundleDialog } from "./BundleDialog";
import { at, bundlesQuery, download, type Kind, owners } from "./bundles";

const sections = {
  skill: {
    title: "Skills",
    lead: "How to do one kind of task, with any scripts that it takes. An agent is told each skill’s name and description, and reads the rest when it needs it.",
    action: "Add skills",
    empty: (
      <Empty icon={GraduationCap} title="No skills yet">
        Add a folder with a SKILL.md, or ask an agent to draft a skill from what you have just done together.
      </Empty>
    ),
  },
  shared: {
    title: "Shared files",
    lead: "Handbooks, templates and data, which are read-only in boxes.",
    action: "Share files",
    empty: (
      <Empty icon={FolderLock} title="No shared files yet">
        Add a folder, and agents find it in /library/shared.
      </Empty>
    ),
  },
};

export function Skills() {
  const bundles = useQuery(bundlesQuery);
  const [adding, setAdding] = useState<Kind>();
  // Held here and not in its row, which goes if an agent replaces a draft that is being read.
  const [shown, show] = useState<Bundle>();

  return (
    <>
      {(["skill", "shared"] as const).map((kind) => {
        const { title, lead, action, empty } = sections[kind];
        const add = (
          <Button tone={kind === "skill" ? "primary" : "plain"} icon={Plus} onClick={() => setAdding(kind)}>
            {action}
          </Button>
        );
        return (
          <Section key={kind} title={title} lead={lead} action={add}>
            <Loaded query={bundles}>
              {(all) => (
                <Rows empty={empty}>
                  {all
                    .filter((bundle) => bundle.kind === kind)
                    .sort((one, other) => Number(other.draft) - Number(one.draft))
                    .map((bundle) => (
                      <BundleRow key={bundle.id} bundle={bundle} onShow={() => show(bundle)} />
                    ))}
                </Rows>
              )}
            </Loaded>
          </Section>
        );
      })}
      {adding && <AddDialog kind={adding} onClose={() => setAdding(undefined)} />}
      {shown && <BundleDialog bundle={shown} onClose={() => show(undefined)} />}
    </>
  );
}

function BundleRow({ bundle, onShow }: { bundle: Bundle; onShow: () => void }) {
  const { name, description, draft, overridden_by } = bundle;
  const [removing, setRemoving] = useState(false);
  const removal = draft ? "Discard" : "Remove";

  async function remove() {
    await api.DELETE("/api/v1/library/{bundle}", at(bundle));
    await refresh("library");
  }

  const detail = (
    <>
      {description && (
        <p className="line-clamp-2">
          <Foreign text={description} />
        </p>
      )}
      {facts(
        draft ? `Drafted by “${bundle.created_by}”` : `For ${placeName(bundle)}`,
        plural(bundle.file_count, "file"),
        formatBytes(bundle.size),
      )}
    </>
  );
  return (
    <Row
      title={name}
      badges={[
        draft && { text: "Draft", tone: "warning" },
        overridden_by.length > 0 && { text: `Gives way to ${owners(overridden_by)}`, tone: "plain" },
      ]}
      detail={detail}
    >
      {draft && <Button onClick={onShow}>Review</Button>}
      <Menu
        label={`Actions for ${name}`}
        actions={[
          !draft && { label: "Show files", icon: Eye, run: onShow },
          { label: "Download", icon: Download, run: () => download(bundle) },
          bundle.editable && { label: removal, icon: Trash2, destroys: true, run: () => setRemoving(true) },
        ]}
      />
      {removing && (
        <Confirm
          title={`${removal} ${name}?`}
          description={
            draft
              ? "No agent has used it."
              : "Its files are deleted, and each box loses them before its next turn."
          }
          action={removal}
          onConfirm={remove}
          onClose={() => setRemoving(false)}
        />
      )}
    </Row>
  );
}
