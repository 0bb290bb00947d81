/** List the visible texts that are clipped, that overlap another text or a bar, or that widen the page. */
(rootSelector) => {
  const TOLERANCE_PIXELS = 1.5;
  const LEADING_FRACTION = 0.25; // of a text's box, above and below the glyphs
  const faults = [];
  const boxes = [];
  const isScrolling = (value) => value === "auto" || value === "scroll";

  function addBox(element, rectangle, text) {
    const box = { ...rectangle.toJSON(), text, element };
    for (let ancestor = element; ancestor !== document.body; ancestor = ancestor.parentElement) {
      const { overflowX, overflowY } = getComputedStyle(ancestor);
      if (overflowX === "visible" && overflowY === "visible") continue;
      const limits = ancestor.getBoundingClientRect();
      const isOutsideX = box.left < limits.left - TOLERANCE_PIXELS || box.right > limits.right + TOLERANCE_PIXELS;
      const isOutsideY = box.top < limits.top - TOLERANCE_PIXELS || box.bottom > limits.bottom + TOLERANCE_PIXELS;
      if ((isOutsideX && !isScrolling(overflowX)) || (isOutsideY && !isScrolling(overflowY)))
        faults.push(`clipped: ${text}`);
      if (isOutsideX || isOutsideY) return;
    }
    boxes.push(box);
  }

  const root = document.querySelector(rootSelector);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement: element, data: text } = walker.currentNode;
    if (!text.trim() || !element.checkVisibility() || element.closest("nav, #edit-bar, #js-plotly-tester, option"))
      continue;
    if (text.includes("…")) faults.push(`truncated: ${text}`);
    const rotation = Number(/rotate\((-?\d+)/.exec(element.closest("text")?.getAttribute("transform"))?.[1] ?? 0);
    const isUpright = rotation === 0 && getComputedStyle(element).writingMode === "horizontal-tb";
    const range = new Range();
    range.selectNodeContents(walker.currentNode);
    for (const { x, y, width, height } of range.getClientRects()) {
      const [insetX, insetY] = isUpright ? [0, LEADING_FRACTION * height] : [LEADING_FRACTION * width, 0];
      if (width > 0)
        addBox(element, new DOMRect(x + insetX, y + insetY, width - 2 * insetX, height - 2 * insetY), text);
    }
    if (rotation % 90 !== 0) boxes.pop(); // the boxes of slanted labels overlap, although their glyphs do not
  }
  for (const bar of root.querySelectorAll(".bar i")) addBox(bar, bar.getBoundingClientRect(), "a bar");

  boxes.sort((first, second) => first.top - second.top);
  boxes.forEach((box, index) => {
    for (let next = index + 1; next < boxes.length && boxes[next].top < box.bottom - TOLERANCE_PIXELS; next++) {
      const other = boxes[next];
      const overlap = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      if (overlap > TOLERANCE_PIXELS) faults.push(`overlap: ${box.text} | ${other.text}`);
    }
  });
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.push(`the page is ${scrollWidth} pixels wide`);
  return faults;
};
