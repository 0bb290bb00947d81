/** The map of the documents. Each is a point in the colour of its main topic's theme. */

import { data } from "data";
import { createDocumentNodes } from "document_list";
import { createButton, createElement, createSwatch, formatCount, formatPercent, getElement, saveFile } from "dom";
import { drawLabels } from "map_labels";
import { listThemes, listTopics } from "model";
import { createLink, formatHash, getOpenItem } from "router";
import { Viewport } from "viewport";

const MIN_ZOOM_WITH_TOPIC_LABELS = 2;
const MAX_HOVER_DISTANCE_PIXELS = 14;
const TOOLTIP_OFFSET_PIXELS = 14;
const MIN_ROUND_POINT_RADIUS = 1.5; // smaller points are drawn as squares, which is several times faster
const MAX_POINT_RADIUS = 6;
const RELATIVE_POINT_RADIUS = 0.22; // adjacent points are about 0.6 / sqrt(documents) apart
const MIN_PIXEL_RATIO = 2; // for print and saved images
const FADED_COLOUR = "#e2e6eb";

const canvas = getElement("map-canvas");
const tooltip = getElement("map-tooltip");
const [x, y] = [data.documents.x, data.documents.y].map((values) =>
  Float32Array.from(values, (value) => value / data.documents.coordinateRange),
);
const rowsByTopicNumber = Map.groupBy(x.keys(), (row) => data.documents.mainTopics[row]);
const layoutByItem = new WeakMap();
const viewport = new Viewport(canvas, { onChange: scheduleDrawing, onHover: showTooltip, onClick: selectAt });
let searchResult = null;
let selectedRow = null;
let labelBoxes = [];
let animationFrame = 0;

/** Get the `rows` of the documents whose main topic is in `item`, and the `position` of its label. */
function getLayout(item) {
  if (!layoutByItem.has(item)) {
    const rows = item.topicNumbers.flatMap((number) => rowsByTopicNumber.get(number) ?? []);
    const computeMean = (values) => rows.reduce((sum, row) => sum + values[row], 0) / rows.length;
    layoutByItem.set(item, { rows, position: rows.length > 0 && { x: computeMean(x), y: computeMean(y) } });
  }
  return layoutByItem.get(item);
}

function drawPoints(context, rows, colour, radius) {
  const { scale, left, top } = viewport.getTransform();
  const { clientWidth, clientHeight } = canvas;
  context.fillStyle = colour;
  for (const row of rows) {
    const pointX = left + scale * x[row];
    const pointY = top + scale * y[row];
    if (pointX < -radius || pointY < -radius || pointX > clientWidth + radius || pointY > clientHeight + radius)
      continue;
    if (radius < MIN_ROUND_POINT_RADIUS) {
      context.fillRect(pointX - radius, pointY - radius, 2 * radius, 2 * radius);
    } else {
      context.beginPath();
      context.arc(pointX, pointY, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

function listLabelledItems(openItem) {
  if (openItem && viewport.zoom < MIN_ZOOM_WITH_TOPIC_LABELS) return openItem.topics ?? [openItem];
  const items = viewport.zoom < MIN_ZOOM_WITH_TOPIC_LABELS ? listThemes() : listTopics();
  return items.toSorted((a, b) => (b === openItem) - (a === openItem) || b.prevalence - a.prevalence);
}

/** Draw the map. On screen, all rows are faded but those that the search found, or else those of the open item. */
function drawMap({ isForPrint = false } = {}) {
  cancelAnimationFrame(animationFrame);
  const { clientWidth, clientHeight } = canvas;
  const pixelRatio = Math.max(MIN_PIXEL_RATIO, devicePixelRatio);
  Object.assign(canvas, { width: clientWidth * pixelRatio, height: clientHeight * pixelRatio });
  const context = canvas.getContext("2d", { willReadFrequently: true }); // many small shapes are faster on the CPU
  context.scale(pixelRatio, pixelRatio);
  context.fillStyle = "#fff";
  context.fillRect(0, 0, clientWidth, clientHeight);

  const { scale, left, top } = viewport.getTransform();
  const radius = Math.min(MAX_POINT_RADIUS, Math.max(0.5, (RELATIVE_POINT_RADIUS * scale) / Math.sqrt(x.length)));
  const foundRows = !isForPrint && searchResult?.documentIndices;
  const openItem = isForPrint || foundRows ? undefined : getOpenItem();
  const emphasizedRows = (foundRows || openItem) && new Set(foundRows || getLayout(openItem).rows);
  if (emphasizedRows) drawPoints(context, x.keys(), FADED_COLOUR, radius);
  for (const theme of listThemes()) {
    const rows = getLayout(theme).rows.filter((row) => !emphasizedRows || emphasizedRows.has(row));
    drawPoints(context, rows, theme.colour, foundRows ? Math.max(radius, 2) : radius);
  }
  if (selectedRow !== null) {
    drawPoints(context, [selectedRow], "#1c2430", radius + 4);
    drawPoints(context, [selectedRow], "#fff", radius + 1.5);
  }
  const labels = listLabelledItems(openItem).flatMap((item) => {
    const { position } = getLayout(item);
    return position ? [{ item, x: left + scale * position.x, y: top + scale * position.y }] : [];
  });
  labelBoxes = drawLabels(context, labels, clientWidth, clientHeight);
  canvas.dataset.zoom = viewport.zoom.toFixed(2);
}

function scheduleDrawing() {
  tooltip.hidden = true;
  cancelAnimationFrame(animationFrame);
  animationFrame = requestAnimationFrame(() => drawMap());
}

function findNearestRow(point, maxDistancePixels) {
  const { scale, left, top } = viewport.getTransform();
  const targetX = (point.x - left) / scale;
  const targetY = (point.y - top) / scale;
  let nearestRow = null;
  let minSquaredDistance = (maxDistancePixels / scale) ** 2;
  for (let row = 0; row < x.length; row++) {
    const squaredDistance = (x[row] - targetX) ** 2 + (y[row] - targetY) ** 2;
    if (squaredDistance < minSquaredDistance) [nearestRow, minSquaredDistance] = [row, squaredDistance];
  }
  return nearestRow;
}

function showTooltip(point) {
  const row = point && findNearestRow(point, MAX_HOVER_DISTANCE_PIXELS);
  tooltip.hidden = row === null;
  if (row === null) return;
  tooltip.textContent = data.documents.titles[row];
  const isInLowerHalf = point.y > canvas.clientHeight / 2;
  const top = isInLowerHalf ? point.y - TOOLTIP_OFFSET_PIXELS - tooltip.offsetHeight : point.y + TOOLTIP_OFFSET_PIXELS;
  const left = Math.max(0, Math.min(point.x, canvas.clientWidth - tooltip.offsetWidth));
  tooltip.style.translate = `${left}px ${top}px`;
}

function selectAt(point, { isKeyboard = false } = {}) {
  const containsPoint = (box) =>
    box.left <= point.x && point.x <= box.right && box.top <= point.y && point.y <= box.bottom;
  const labelBox = !isKeyboard && labelBoxes.find(containsPoint);
  selectedRow = labelBox ? null : findNearestRow(point, isKeyboard ? Infinity : MAX_HOVER_DISTANCE_PIXELS);
  if (labelBox) location.hash = formatHash(labelBox.item, "map");
  renderMap();
}

function createStatusNodes() {
  const openItem = getOpenItem();
  if (selectedRow !== null) return createDocumentNodes({ row: selectedRow });
  if (searchResult) {
    const count = formatCount(searchResult.documentIndices.length, "document");
    return [
      `The search for “${searchResult.query}” highlights ${count}. `,
      createButton("Clear", () => highlightDocuments(null)),
    ];
  }
  if (!openItem) return [];
  const showAllLink = createElement("a", { href: "#map" }, "Show all themes");
  return [`Highlighted ${openItem.kind}: `, createLink(openItem), ". ", showAllLink];
}

export function renderMap() {
  const rows = listThemes().map((theme) => {
    const link = Object.assign(createLink(theme, "map"), { ariaCurrent: theme === getOpenItem() ? "true" : null });
    const prevalence = createElement("span", { className: "secondary" }, formatPercent(theme.prevalence));
    return createElement("li", {}, createSwatch(theme.colour), link, " ", prevalence);
  });
  getElement("map-legend").replaceChildren(...rows);
  getElement("map-status").replaceChildren(...createStatusNodes());
  scheduleDrawing();
}

/** Highlight the `documentIndices` that a search `query` found, or stop doing so if `result` is null. */
export function highlightDocuments(result) {
  searchResult = result;
  selectedRow = null;
  renderMap();
}

for (const button of document.querySelectorAll("[data-zoom-key]")) {
  button.onclick = () => viewport.zoomByKey(button.dataset.zoomKey);
}
getElement("map-download").onclick = () => canvas.toBlob((blob) => saveFile("map-of-the-documents.png", blob));
getElement("map-legend").onclick = () => highlightDocuments(null);
addEventListener("hashchange", () => (selectedRow = null));
addEventListener("resize", scheduleDrawing);
addEventListener("beforeprint", () => drawMap({ isForPrint: true }));
addEventListener("afterprint", scheduleDrawing);
