import { useEffect, useEffectEvent, useState } from "react";

import { Failure } from "../api/failure";

const folderFailure = new Failure(
  "A folder cannot be attached.",
  "Drop the files in it, or an archive of it.",
);

/** Takes files that are dropped anywhere but on a drop zone of its own. Says whether some are held over the page. */
export function usePageDrop(onFiles: (files: File[]) => void, onFailure: (failure: Failure) => void) {
  const [over, setOver] = useState(false);
  const take = useEffectEvent(({ items, files }: DataTransfer) => {
    if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) onFailure(folderFailure);
    else onFiles([...files]);
  });

  useEffect(() => {
    function onDrag(event: DragEvent) {
      const isOurs = !event.defaultPrevented && Boolean(event.dataTransfer?.types.includes("Files"));
      setOver(isOurs && event.type === "dragover");
      if (!isOurs) return;
      event.preventDefault();
      if (event.type === "drop" && event.dataTransfer) take(event.dataTransfer);
    }
    const ended = new AbortController();
    addEventListener("dragover", onDrag, ended);
    addEventListener("drop", onDrag, ended);
    addEventListener("dragleave", (event) => !event.relatedTarget && setOver(false), ended);
    return () => ended.abort();
  }, []);
  return over;
}
