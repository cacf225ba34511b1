/** A model is shown no larger picture. */
const PICTURE_BYTES = 3_750_000;

/** Providers scale a picture down to about this anyway. */
const LONGEST_SIDE = 2048;

const JPEG_QUALITY = 0.88;

/** A photo that is too large for a model becomes a smaller JPEG. Any other file stays as it is. */
export async function fitForModel(file: File): Promise<File> {
  if (file.size <= PICTURE_BYTES || !/^image\/(jpeg|png|webp)$/.test(file.type)) return file;
  try {
    const picture = await createImageBitmap(file);
    const scale = Math.min(1, LONGEST_SIDE / Math.max(picture.width, picture.height));
    const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
    const context = canvas.getContext("2d");
    if (!context) return file;
    // What is transparent would turn black.
    context.fillStyle = "white";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(picture, 0, 0, canvas.width, canvas.height);
    const smaller = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
    return new File([smaller], `${file.name.replace(/\.\w+$/, "")}.jpg`, { type: smaller.type });
  } catch {
    // The agent can still work on it as a file.
    return file;
  }
}
