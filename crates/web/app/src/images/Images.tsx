import { useQuery } from "@tanstack/react-query";
import { Download, Hammer, Layers, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { agentsQuery } from "../api/queries";
import type { Image } from "../api/types";
import { RunningOperations } from "../operations/OperationProgress";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { facts, formatBytes, formatDate } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { BuildDialog } from "./BuildDialog";
import { ImageDialog } from "./ImageDialog";
import { imagesQuery, imageSupportQuery } from "./queries";

export function Images() {
  const { operator } = useMe();
  const images = useQuery(imagesQuery);
  const { data: support } = useQuery(imageSupportQuery);
  const [dialog, setDialog] = useState<{ replaces?: Image }>();
  const [building, setBuilding] = useState(false);
  const [begun, setBegun] = useState<string>();

  const empty = (
    <Empty icon={Layers} title="No images yet">
      {support?.unpacks_images
        ? "Boxes have this server’s own programs. "
        : "Boxes run on the default image. "}
      {operator ? "Add one, such as debian:13, and choose it for an agent." : "The operator can add one."}
    </Empty>
  );
  return (
    <Section
      title="Images"
      lead="An image holds the programs of a box. The operator adds images, and an admin chooses one for an agent. A box keeps its home on any image."
      action={
        operator && (
          <div className="flex flex-wrap gap-2">
            {support?.gives_root && (
              <Button icon={Hammer} onClick={() => setBuilding(true)}>
                Build image
              </Button>
            )}
            <Button tone="primary" icon={Plus} onClick={() => setDialog({})}>
              Add image
            </Button>
          </div>
        )
      }
    >
      {operator && (
        <RunningOperations
          kinds={["image_add", "image_build", "image_pull"]}
          begun={begun}
          onEnd={() => refresh("images")}
        />
      )}
      <Loaded query={images}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((image) => (
              <ImageRow key={image.name} image={image} onReplace={() => setDialog({ replaces: image })} />
            ))}
          </Rows>
        )}
      </Loaded>
      {building && <BuildDialog onBegun={setBegun} onClose={() => setBuilding(false)} />}
      {dialog && support && (
        <ImageDialog {...dialog} support={support} onBegun={setBegun} onClose={() => setDialog(undefined)} />
      )}
    </Section>
  );
}

function ImageRow({ image, onReplace }: { image: Image; onReplace: () => void }) {
  const { operator } = useMe();
  const { data: agents = [] } = useQuery(agentsQuery);
  const [removing, setRemoving] = useState(false);
  const { name, source, problem, size_bytes: size, created_at: added, replaced_at: replaced } = image;
  const users = agents.filter((agent) => (agent.image ? agent.image === name : image.is_default));

  async function remove() {
    await api.DELETE("/api/v1/images/{image}", { params: { path: { image: name } } });
    await refresh("images");
  }

  const detail = (
    <>
      {source && (
        <p className="font-mono text-xs/normal">
          <Foreign text={source} />
        </p>
      )}
      <p>
        {facts(
          size !== null && formatBytes(size),
          replaced ? `Replaced ${formatDate(replaced)}` : `Added ${formatDate(added)}`,
          users.length > 0 && `Runs ${users.map((agent) => agent.name).join(", ")}`,
        )}
      </p>
      {problem && <p className="text-danger">{problem}</p>}
    </>
  );
  return (
    <Row
      title={name}
      badges={[image.is_default && "Default", problem !== null && { text: "Cannot run", tone: "danger" }]}
      detail={detail}
    >
      {operator && (
        <Menu
          label={`Actions for ${name}`}
          actions={[
            { label: image.from_registry ? "Pull again" : "Replace", icon: Download, run: onReplace },
            { label: "Remove", icon: Trash2, destroys: true, run: () => setRemoving(true) },
          ]}
        />
      )}
      {removing && (
        <Confirm
          title={`Remove ${name}?`}
          description="Its files are deleted once no box runs on them. No home is touched."
          action="Remove"
          onConfirm={remove}
          onClose={() => setRemoving(false)}
        />
      )}
    </Row>
  );
}
