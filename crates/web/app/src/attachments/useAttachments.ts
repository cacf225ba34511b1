import { useRef, useState } from "react";

import { UNSENT, useMe } from "../account/session";
import { Failure } from "../api/failure";
import type { Attachment } from "../api/types";
import { upload } from "../box/transfer";
import { load, save } from "../browser/storage";
import { UPLOAD_URL } from "./files";
import { fitForModel } from "./shrink";

/** The server's own bounds, checked here so that nobody waits for an upload that is refused. */
const MESSAGE_FILES = 20;
const FILE_BYTES = 100 * 1024 * 1024;

export interface Arriving {
  key: number;
  name: string;
  /** From 0 to 1. */
  progress: number;
  cancel: () => void;
}

function parse(json: string): Attachment[] {
  try {
    const value: unknown = JSON.parse(json);
    return Array.isArray(value) ? (value as Attachment[]) : [];
  } catch {
    return [];
  }
}

/** The files of the message being written in `place`. Like its text, those that are ready outlive the page. */
export function useAttachments(place: string) {
  const storeKey = `${UNSENT}${useMe().id}:${place}:files`;
  const [ready, setReady] = useState(() => parse(load(storeKey)));
  const [arriving, setArriving] = useState<Arriving[]>([]);
  const [error, setError] = useState<unknown>();
  const queue = useRef({ last: Promise.resolve(), count: 0 });

  function change(next: (files: Attachment[]) => Attachment[]) {
    const stored = next(parse(load(storeKey)));
    save(storeKey, stored.length > 0 ? JSON.stringify(stored) : "");
    setReady(next);
  }

  /** One at a time, which leaves the browser's other connections to the rest of the app. */
  function enqueue(chosen: File) {
    const key = queue.current.count++;
    const stop = new AbortController();
    const cancel = () => {
      stop.abort();
      setArriving((all) => all.filter((each) => each.key !== key));
    };
    setArriving((all) => [...all, { key, name: chosen.name, progress: 0, cancel }]);
    queue.current.last = queue.current.last.then(async () => {
      try {
        const file = await fitForModel(chosen);
        if (stop.signal.aborted) return;
        const url = `${UPLOAD_URL}?name=${encodeURIComponent(file.name)}`;
        const reply = await upload("POST", url, file, stop.signal, (sent) =>
          setArriving((all) =>
            all.map((each) => (each.key === key ? { ...each, progress: sent / file.size } : each)),
          ),
        );
        if (reply) change((files) => [...files, JSON.parse(reply) as Attachment]);
      } catch (failure) {
        setError(failure);
      }
      cancel();
    });
  }

  function add(files: File[]) {
    const large = files.find((file) => file.size > FILE_BYTES);
    if (large) {
      setError(
        new Failure(`${large.name} is larger than 100 MiB.`, "Upload it to your box, in the files panel."),
      );
    } else if (ready.length + arriving.length + files.length > MESSAGE_FILES) {
      setError(
        new Failure(
          `A message takes at most ${MESSAGE_FILES} files.`,
          "Attach fewer, or an archive of them.",
        ),
      );
    } else {
      setError(undefined);
      files.forEach(enqueue);
    }
  }

  function remove(ids: string[]) {
    setError(undefined);
    change((files) => files.filter(({ id }) => !ids.includes(id)));
  }

  return { ready, arriving, error, add, remove, fail: setError };
}
