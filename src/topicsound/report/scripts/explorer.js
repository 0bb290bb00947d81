/** The explorer: the outline of all themes, or the panel of the open theme or topic. */

import { data } from "data";
import { createDocumentList, rankDocuments } from "document_list";
import { highlightDocuments } from "document_map";
import {
  createElement,
  createNote,
  createSection,
  createSwatch,
  formatCount,
  formatPercent,
  getElement,
  joinNodes,
} from "dom";
import { createEditor } from "editor";
import { findItem, listThemes } from "model";
import { createFigure, disposePlots } from "plots";
import { createLink, formatHash, getOpenItem, getUnknownKey } from "router";
import { createStabilitySection, createWordSection } from "topic_sections";

const INITIAL_DOCUMENT_COUNT = 10;

const listFlags = (item) => [...new Set(item.parts.flatMap((part) => part.flags))];

const createFlags = (item) =>
  listFlags(item).map((flag) =>
    createElement("span", { className: "flag", title: data.explanationByFlag[flag] }, flag),
  );

const createPrevalence = (item) => createElement("span", { className: "secondary" }, formatPercent(item.prevalence, 1));

function createTopicList(topics, { showWords = false } = {}) {
  const createRow = (topic) => {
    const words = showWords && createElement("div", { className: "secondary", dir: "auto" }, topic.parts[0].summary);
    const name = createElement("div", {}, ...joinNodes([createLink(topic), ...createFlags(topic)], " "), words);
    return createElement("li", {}, name, createPrevalence(topic));
  };
  return createElement("ul", { className: "topic-list" }, ...topics.map(createRow));
}

function createThemeCard(theme) {
  const heading = createElement("h3", {}, createLink(theme), createPrevalence(theme));
  return createElement("section", { style: `--colour: ${theme.colour}` }, heading, createTopicList(theme.topics));
}

function createBreadcrumbs(item) {
  const links = [
    createElement("a", { href: "#explorer" }, "All themes"),
    ...(item.theme ? [createLink(item.theme)] : []),
  ];
  const current = `${item.kind === "topic" ? "Topic" : "Theme"} ${item.number}`;
  return createElement("p", { className: "breadcrumbs" }, ...joinNodes([...links, current], " › "));
}

/** Test whether the reader's edits have changed the content of `item`, so that its stored estimates do not apply. */
function isRecomposed(item) {
  if (item.parts.length !== 1) return true;
  if (item.kind === "topic") return false;
  return new Set(item.topicNumbers).symmetricDifference(new Set(item.parts[0].topicNumbers)).size > 0;
}

function createFacts(facts) {
  const createFact = ([term, value, details]) =>
    createElement(
      "div",
      {},
      createElement("dt", {}, term),
      createElement(
        "dd",
        {},
        createElement("strong", {}, value),
        createElement("span", { className: "secondary" }, details),
      ),
    );
  return createElement("dl", { className: "facts" }, ...facts.map(createFact));
}

function createDocumentSection(item, parts) {
  const entries = rankDocuments(parts);
  const mapLink = createElement("a", { href: formatHash(item, "map"), className: "screen-only" }, "Show on the map");
  mapLink.onclick = () => highlightDocuments(null);
  const note = `${formatCount(entries.length, "document")}, in descending order of this ${item.kind}'s proportion. `;
  const section = createSection(
    "Documents",
    createDocumentList(entries, INITIAL_DOCUMENT_COUNT),
    createNote(note, mapLink),
  );
  return Object.assign(section, { id: "top-documents" });
}

function createSimilarTopics(topic) {
  const others = new Set(
    topic.parts.flatMap((part) => part.similarTopics).map((number) => findItem(`topic-${number}`)),
  );
  others.delete(topic);
  const links = [...others].map((other) => createLink(other));
  return (
    links.length > 0 && createElement("p", { id: "similar-topics" }, "Similar topics: ", ...joinNodes(links, " · "))
  );
}

/** Create the content of a topic or theme whose estimates are in `data`. */
function createStoredContent(item) {
  const [part] = item.parts;
  const isTopic = item.kind === "topic";
  const members = isTopic
    ? createWordSection(part)
    : createSection("Topics", createTopicList(item.topics, { showWords: true }));
  const figures = part.figures.map(({ heading, figure }) => createFigure(figure, heading));
  return [
    createFacts(part.facts),
    createElement("div", { className: "columns" }, members, createDocumentSection(item, item.parts)),
    figures.length > 0 && createElement("div", { id: "topic-plots", className: "figure-grid two-columns" }, ...figures),
    isTopic && createSimilarTopics(item),
    isTopic && createStabilitySection(part),
  ];
}

/** Create the content of a merged topic or a regrouped theme, from that of its topics. */
function createRecomposedContent(item) {
  const topicParts = (item.topics ?? [item]).flatMap((topic) => topic.parts);
  const createPartRow = (part) => createElement("li", {}, createElement("bdi", {}, `${part.label}: ${part.summary}`));
  const members = item.topics
    ? createSection("Topics", createTopicList(item.topics, { showWords: true }))
    : createSection("Merged topics", createElement("ul", {}, ...topicParts.map(createPartRow)));
  const labelNote = item.name ? "" : " Unless you name it, it also gets a new label.";
  return [
    createFacts([["Share of the corpus", formatPercent(item.prevalence, 1), "the sum of its parts"]]),
    createNote(
      `You have changed this ${item.kind}. Its trends are computed when the study applies your edits.${labelNote}`,
    ),
    createElement("div", { className: "columns" }, members, createDocumentSection(item, topicParts)),
    !item.topics && createSimilarTopics(item),
  ];
}

function createPanel(item, isEditorExpanded) {
  const editor = createEditor(item, isEditorExpanded);
  const title = createElement(
    "h3",
    { id: "open-title", tabIndex: -1 },
    createSwatch(item.colour),
    createElement("bdi", {}, item.label),
  );
  return [
    createBreadcrumbs(item),
    createElement("header", {}, title, ...createFlags(item), editor.button),
    ...listFlags(item).map((flag) => createNote(data.explanationByFlag[flag])),
    editor.element,
    ...(isRecomposed(item) ? createRecomposedContent(item) : createStoredContent(item)),
  ].filter(Boolean);
}

export function renderExplorer() {
  const item = getOpenItem();
  const panel = getElement("panel");
  const isEditorExpanded = getElement("editor")?.hidden === false;
  const hadFocus = getElement("explorer").contains(document.activeElement);
  disposePlots(panel);
  panel.replaceChildren(...(item ? createPanel(item, isEditorExpanded) : []));
  panel.hidden = !item;
  getElement("outline").replaceChildren(...listThemes().map(createThemeCard));
  getElement("unknown-key").hidden = !getUnknownKey();
  if (hadFocus) getElement("open-title")?.focus({ preventScroll: true }); // the focused element may have been replaced
}
