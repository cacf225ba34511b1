import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";

import { api, bodyOf } from "../api/client";
import type { Image, ImageSupport, Operation } from "../api/types";
import { upload } from "../box/transfer";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { Checkbox, SecretField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { formatBytes } from "../ui/format";
import { Note } from "../ui/Note";
import { Segments } from "../ui/Segments";
import { imagesQuery } from "./queries";

const SOURCES = [
  { value: "registry", label: "From a registry" },
  { value: "archive", label: "From an archive" },
] as const;

interface ImageDialogProps {
  replaces?: Image;
  support: ImageSupport;
  /** Given the operation's id. */
  onBegun: (id: string) => void;
  onClose: () => void;
}

export function ImageDialog({ replaces, support, onBegun, onClose }: ImageDialogProps) {
  const { data: images = [] } = useQuery(imagesQuery);
  const wasUploaded = support.unpacks_images && replaces?.from_registry === false;
  const [from, setFrom] = useState<"registry" | "archive">(wasUploaded ? "archive" : "registry");
  const [name, setName] = useState(replaces?.name ?? "");
  const [file, setFile] = useState<File>();
  const [sent, setSent] = useState<number>();
  const sending = useRef<AbortController>(null);
  useEffect(() => () => sending.current?.abort(), []);
  const folded = name.trim().toLowerCase();

  async function pull(entries: Entries) {
    const user = entries.text("user");
    const body = {
      name: folded,
      source: entries.text("source"),
      login: user ? { user, password: entries.exact("password") } : undefined,
      private: entries.list("private").length > 0,
    };
    onBegun((await bodyOf(api.POST("/api/v1/images", { body }))).id);
  }

  async function send() {
    if (!file) return;
    sending.current = new AbortController();
    const url = `/api/v1/images/${encodeURIComponent(folded)}?source=${encodeURIComponent(file.name)}`;
    const reply = await upload("PUT", url, file, sending.current.signal, setSent).finally(() =>
      setSent(undefined),
    );
    if (reply) onBegun((JSON.parse(reply) as Operation).id);
  }

  return (
    <FormDialog
      title={replaces ? `Replace ${replaces.name}` : "Add an image"}
      submit={replaces ? "Replace" : "Add image"}
      onSubmit={from === "registry" ? pull : send}
      onClose={onClose}
    >
      {support.unpacks_images && (
        <Segments label="Source" options={SOURCES} value={from} onChange={setFrom} />
      )}
      <TextField
        label="Name"
        placeholder="debian"
        autoComplete="off"
        required
        readOnly={replaces !== undefined}
        value={name}
        onChange={({ target }) => setName(target.value)}
        {...verbatim}
      />
      {from === "registry" ? (
        <RegistryFields support={support} source={replaces?.from_registry ? replaces.source : null} />
      ) : (
        <TextField
          label="Archive"
          type="file"
          required
          hint={
            file && sent !== undefined
              ? `Sent ${formatBytes(sent)} of ${formatBytes(file.size)}. Keep this open until all is sent.`
              : "What docker save or podman save writes, or a root file system. Plain tar, gzip or zstd."
          }
          onChange={({ target }) => setFile(target.files?.[0])}
        />
      )}
      {images.some((image) => image.name === folded) && (
        <Note tone="warning">
          Boxes get the new image at their next start. They keep their homes, and if it differs they lose what
          was installed as root.
        </Note>
      )}
    </FormDialog>
  );
}

function RegistryFields({ support, source }: { support: ImageSupport; source: string | null }) {
  const puller = support.backend === "kubernetes" ? "Each node" : "The engine";
  return (
    <>
      <TextField
        label="Reference"
        name="source"
        placeholder="debian:13"
        autoComplete="off"
        required
        defaultValue={source ?? undefined}
        hint={
          support.unpacks_images
            ? "A name without a host is on Docker Hub."
            : `${puller} pulls it when a box first needs it.`
        }
        {...verbatim}
      />
      {support.unpacks_images && (
        <Disclosure label="A private registry">
          <TextField label="User" name="user" autoComplete="off" {...verbatim} />
          <SecretField label="Password or token" name="password" hint="It is used once, and not stored." />
          <Checkbox label="It may lead on to other hosts that are not public" name="private" />
        </Disclosure>
      )}
    </>
  );
}
