/** The labels on the map of the documents. */

const MAX_LINE_WIDTH_IN_EMS = 10;
const LINE_HEIGHT_IN_EMS = 1.2;
const PADDING_PIXELS = 3;
const VERTICAL_OFFSETS_IN_LINES = [0, -1, 1];

function wrapText(context, text, maxWidth) {
  const lines = [];
  for (const word of text.split(" ")) {
    const extended = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && context.measureText(extended).width <= maxWidth) lines[lines.length - 1] = extended;
    else lines.push(word);
  }
  return lines;
}

const isOverlapping = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/**
 * Draw `labels`, each with an `item` and its `x` and `y` in pixels, in order of priority. A label that would overlap
 * an earlier one is moved or omitted. Return the boxes of those that were drawn.
 */
export function drawLabels(context, labels, canvasWidth, canvasHeight) {
  const fontSize = canvasWidth < 500 ? 10 : 12;
  const lineHeight = LINE_HEIGHT_IN_EMS * fontSize;
  Object.assign(context, {
    textAlign: "center",
    textBaseline: "middle",
    font: `600 ${fontSize}px system-ui, sans-serif`,
  });
  const boxes = [];
  for (const { item, x, y } of labels) {
    if (x < 0 || x > canvasWidth || y < 0 || y > canvasHeight) continue;
    const lines = wrapText(context, item.label, MAX_LINE_WIDTH_IN_EMS * fontSize);
    const width = Math.max(...lines.map((line) => context.measureText(line).width)) + 2 * PADDING_PIXELS;
    const height = lines.length * lineHeight + PADDING_PIXELS;
    const left = Math.max(0, Math.min(x - width / 2, canvasWidth - width));
    const box = VERTICAL_OFFSETS_IN_LINES.map((offset) => {
      const top = Math.max(0, Math.min(y - height / 2 + offset * lineHeight, canvasHeight - height));
      return { item, left, top, right: left + width, bottom: top + height };
    }).find((candidate) => !boxes.some((other) => isOverlapping(candidate, other)));
    if (!box || width > canvasWidth) continue;
    boxes.push(box);
    context.fillStyle = "#ffffffd8";
    context.beginPath();
    context.roundRect(left, box.top, width, height, PADDING_PIXELS);
    context.fill();
    context.fillStyle = "#1c2430";
    lines.forEach((line, index) => context.fillText(line, left + width / 2, box.top + (index + 0.65) * lineHeight));
  }
  return boxes;
}
