/** Plotly figures. Each is drawn when it approaches the viewport, so that the page opens quickly. */

import { decompressText } from "compression";
import { createButton, createElement } from "dom";

const PLOTLY_CONFIG = { displayModeBar: false, typesetMath: false, doubleClick: false };
const SCALE_BY_IMAGE_FORMAT = { svg: 1, png: 3 };
const PRINT_WIDTH_BY_SELECTOR = { ".two-columns": 420, ".figure-grid": 320 };
const COLLAPSED_SECTION_SELECTOR = "details:not([open])";

const plotlySource = await decompressText("plotly-source");
const figureByElement = new WeakMap();
const nearViewportElements = new Set();
let highlightedTopics = [];
let sectionsExpandedForPrint = null; // null unless the page is being printed

/** Get the library, which is evaluated on first use. */
function loadPlotly() {
  if (!window.Plotly) document.head.append(createElement("script", { text: plotlySource }));
  return window.Plotly;
}

/** Copy a figure's plot, because Plotly modifies its arguments, and add the traces that highlight the open topics. */
function copyPlot({ plot, highlights }) {
  const highlightTraces = highlightedTopics.flatMap((number) => highlights[number] ?? []);
  return structuredClone({ data: [...plot.data, ...highlightTraces], layout: plot.layout });
}

/** Draw a plot, unless it already has this width and the current highlights. */
function drawPlot(element, width) {
  const figure = figureByElement.get(element);
  const drawingKey = String([width, highlightedTopics.filter((number) => number in figure.highlights)]);
  if (width === 0 || element.dataset.drawingKey === drawingKey) return;
  const isFirstDrawing = !element.dataset.drawingKey;
  element.dataset.drawingKey = drawingKey;
  const { data, layout } = copyPlot(figure);
  loadPlotly().react(element, data, { ...layout, width, height: figure.height }, PLOTLY_CONFIG);
  if (!isFirstDrawing) return;
  element.on("plotly_click", ({ points: [{ customdata }] }) => {
    if (customdata) location.hash = customdata;
  });
}

function drawVisiblePlots() {
  if (sectionsExpandedForPrint) return;
  for (const element of nearViewportElements) drawPlot(element, element.clientWidth);
}

const resizeObserver = new ResizeObserver(drawVisiblePlots);
const intersectionObserver = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) nearViewportElements[isIntersecting ? "add" : "delete"](target);
    drawVisiblePlots();
  },
  { rootMargin: "300px" },
);
resizeObserver.observe(document.body);

function downloadImage(figure, format) {
  const { data, layout } = copyPlot(figure);
  const { fileStem, savedSize, titleLayout } = figure;
  const options = { format, scale: SCALE_BY_IMAGE_FORMAT[format], filename: fileStem, ...savedSize };
  loadPlotly().downloadImage({ data, layout: { ...layout, ...structuredClone(titleLayout) } }, options);
}

/** Add the download buttons to a `figure` element, and schedule its plot. `figure` is from `Figure.to_json`. */
function activateFigure(figureElement, figure) {
  const buttons = Object.keys(SCALE_BY_IMAGE_FORMAT).map((format) =>
    createButton(format.toUpperCase(), () => downloadImage(figure, format), { title: "Save this figure" }),
  );
  figureElement.querySelector("figcaption").append(" ", createElement("span", { className: "actions" }, ...buttons));
  const plotElement = figureElement.querySelector(".plot"); // a heat map is shown as a table instead
  if (!plotElement) return;
  figureByElement.set(plotElement, figure);
  intersectionObserver.observe(plotElement);
}

export function createFigure(figure, heading) {
  const properties = { className: "plot", role: "img", ariaLabel: figure.title, style: `height: ${figure.height}px` };
  const figureElement = createElement(
    "figure",
    {},
    createElement("h4", {}, heading),
    createElement("div", properties),
    createElement("figcaption", {}, figure.caption),
  );
  activateFigure(figureElement, figure);
  return figureElement;
}

/** Release the plots in an element whose content is about to be replaced. */
export function disposePlots(container) {
  for (const element of container.querySelectorAll(".plot")) {
    intersectionObserver.unobserve(element);
    nearViewportElements.delete(element);
    window.Plotly?.purge(element);
  }
}

export function highlightTopics(topicNumbers) {
  highlightedTopics = topicNumbers;
  drawVisiblePlots();
}

for (const script of document.querySelectorAll("figure > script")) {
  activateFigure(script.parentElement, JSON.parse(script.text));
}

// For printing, all sections are expanded, and a viewBox lets the style sheet scale each plot to the page.
addEventListener("beforeprint", () => {
  sectionsExpandedForPrint ??= [...document.querySelectorAll(COLLAPSED_SECTION_SELECTOR)];
  for (const section of sectionsExpandedForPrint) section.open = true;
  for (const element of document.querySelectorAll(".plot")) {
    const gridSelector = Object.keys(PRINT_WIDTH_BY_SELECTOR).find((selector) => element.closest(selector));
    drawPlot(element, PRINT_WIDTH_BY_SELECTOR[gridSelector] ?? figureByElement.get(element).width);
  }
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const section of sectionsExpandedForPrint ?? []) section.open = false;
  sectionsExpandedForPrint = null;
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
  drawVisiblePlots();
});
