import type { ComponentProps } from "react";

interface FilePickerProps extends ComponentProps<"input"> {
  onFiles: (files: File[]) => void;
}

/** Unseen. A button opens it by a `click()` on its `ref`. */
export function FilePicker({ onFiles, ...rest }: FilePickerProps) {
  return (
    <input
      type="file"
      hidden
      onChange={({ target }) => {
        onFiles([...(target.files ?? [])]);
        // Otherwise the same file could not be chosen again.
        target.value = "";
      }}
      {...rest}
    />
  );
}
