// Gives true if this is a field for files, false if it is something else, or why it cannot take so many.
function takesFiles(count) {
  if (!(this instanceof HTMLInputElement && this.type === "file")) return false;
  if (this.disabled) return "is disabled";
  return this.multiple || count === 1 || "takes one file only";
}
