// Brings this node into view. Gives the node at whose middle a click reaches it, or why there is none.
function aim() {
  const boxOf = (node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    const boxes = (node instanceof Element ? node : range).getClientRects();
    return [...boxes].find((box) => box.width > 1 && box.height > 1);
  };
  if (!this.isConnected) return "is no longer in the page";
  const own = this instanceof Element ? this : (this.parentElement ?? this.getRootNode().host);
  if (own.matches(":disabled")) return "is disabled";

  // A styled checkbox or file field is often hidden, and its label is drawn in its place.
  let why = "is not visible";
  for (const node of [this, ...(own.labels ?? [])]) {
    const element = node === this ? own : node;
    const root = element.getRootNode();
    const reaches = (hit) =>
      element.contains(hit) ||
      hit.contains(element) ||
      root.host?.contains(hit) ||
      hit.closest("label")?.control === own ||
      (own.matches("[type=checkbox], [type=radio]") && own.parentElement === hit.parentElement);
    // The second gets it out from under a bar that stays at the window's edge.
    for (const scroll of [
      () => element.scrollIntoViewIfNeeded(true),
      () => element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" }),
    ]) {
      scroll();
      const box = boxOf(node);
      const hit = box && root.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
      if (hit && reaches(hit)) return node;
      if (hit) why = `is covered by a <${hit.localName}> with the text "${hit.textContent.trim().slice(0, 80)}"`;
    }
  }
  return why;
}
