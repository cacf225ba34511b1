// Gives true if this field now waits for keys that replace what it holds, false if it has been given the text,
// or why it cannot take it.
function fill(text) {
  if (!this.isConnected) return "is no longer in the page";
  const own = this instanceof Element ? this : this.parentElement;
  const field = own.matches("input, select, textarea") ? own : (own.closest("label")?.control ?? own);
  if (field.matches(":disabled")) return "is disabled";
  if (field.readOnly) return "is read-only";
  const announce = () => {
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return false;
  };

  if (field instanceof HTMLSelectElement) {
    const options = [...field.options].filter((option) => !option.disabled);
    const find = (wanted) =>
      options.find((option) => option.label.trim().toLowerCase() === wanted.trim().toLowerCase()) ??
      options.find((option) => option.value === wanted);
    const chosen = (field.multiple ? text.split("\n").filter(Boolean) : [text]).map(find);
    if (chosen.includes(undefined)) {
      return `has no such option, but ${options.map((option) => JSON.stringify(option.label)).join(", ")}`;
    }
    field.focus();
    for (const option of field.options) option.selected = chosen.includes(option);
    return announce();
  }

  if (field instanceof HTMLInputElement) {
    if (field.type === "file") return "takes files, which `upload` gives it";
    if (["button", "checkbox", "image", "radio", "reset", "submit"].includes(field.type)) {
      return "takes no text, but a `click`";
    }
    // What keys do in these depends on the locale.
    const example = {
      color: "#336699",
      date: "2027-01-31",
      "datetime-local": "2027-01-31T09:30",
      month: "2027-01",
      range: "50",
      time: "09:30",
      week: "2027-W05",
    }[field.type];
    if (example) {
      const probe = field.cloneNode();
      probe.value = text;
      const fits = { color: /^#[0-9a-f]{6}$/i.test(text), range: Number.isFinite(parseFloat(text)) };
      if (!(fits[field.type] ?? (probe.value || !text))) return `takes a value like ${example}`;
      field.focus();
      // Past the setter that React puts on the field, or it would take the change for its own.
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
      return announce();
    }
  }

  if (!field.select && !field.isContentEditable) return "takes no text, but perhaps a `click`";
  if (field.checkVisibility?.({ visibilityProperty: true }) === false) return "is not visible";
  const before = field.getRootNode().activeElement;
  field.focus();
  // Keys would go to whichever field has the focus.
  if (before !== field && field.getRootNode().activeElement === before && !before?.contains(field)) {
    return "cannot be given the focus";
  }
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  return true;
}
