import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { Checkbox, SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Note } from "../ui/Note";
import { imagesQuery } from "./queries";

interface BuildDialogProps {
  /** Given the operation's id. */
  onBegun: (id: string) => void;
  onClose: () => void;
}

export function BuildDialog({ onBegun, onClose }: BuildDialogProps) {
  const { data: images = [] } = useQuery(imagesQuery);
  const [name, setName] = useState("ready");

  async function build(entries: Entries) {
    const body = {
      name,
      from: entries.text("from") || undefined,
      packages: entries.words("packages"),
      only: entries.list("only").length > 0,
      mirror: entries.text("mirror") || undefined,
      hosts: entries.words("hosts"),
      private: entries.list("private").length > 0,
    };
    onBegun((await bodyOf(api.POST("/api/v1/image-builds", { body }))).id);
  }

  return (
    <FormDialog
      title="Build an image"
      description="It gets git, Python, Node, Chromium and the desktop. That takes some minutes, and goes on if you leave the page."
      submit="Build"
      onSubmit={build}
      onClose={onClose}
    >
      <TextField
        label="Name"
        autoComplete="off"
        required
        value={name}
        onChange={({ target }) => setName(target.value)}
        {...verbatim}
      />
      <SelectField label="Base" name="from" hint="It must have apt.">
        <option value="">Debian with Node, from Docker Hub</option>
        {images.map((image) => (
          <option key={image.name}>{image.name}</option>
        ))}
      </SelectField>
      <TextField
        label="Further packages"
        name="packages"
        placeholder="ffmpeg pandoc"
        autoComplete="off"
        hint="As Debian names them, with spaces between."
        {...verbatim}
      />
      <Disclosure label="More options">
        <Checkbox label="Install nothing but those packages" name="only" />
        <TextField
          label="Mirror"
          name="mirror"
          type="url"
          placeholder="http://deb.debian.org"
          {...verbatim}
        />
        <TextField
          label="Other hosts"
          name="hosts"
          hint="The build reaches nothing but the mirror and these."
          {...verbatim}
        />
        <Checkbox label="The mirror and those hosts need not be public" name="private" />
      </Disclosure>
      {images.some((image) => image.name === name.trim().toLowerCase()) && (
        <Note tone="warning">
          This replaces the image of that name. At their next start, its boxes keep their homes and lose what
          was installed as root.
        </Note>
      )}
    </FormDialog>
  );
}
