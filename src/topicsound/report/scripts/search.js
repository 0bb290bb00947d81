/** The search field and its results. */

import { createDocumentList } from "document_list";
import { highlightDocuments } from "document_map";
import { createButton, createElement, createNote, createSection, createSwatch, formatCount, getElement } from "dom";
import { createLink, formatHash, getOpenItem } from "router";
import { search } from "search_index";

const MAX_LISTED_ITEMS = 8;
const DEBOUNCE_MILLISECONDS = 150;

const input = getElement("search");
const resultsElement = getElement("search-results");
let debounceTimer;

function createItemSection(items) {
  const rows = items.slice(0, MAX_LISTED_ITEMS).map(({ item, reason }) => {
    const details = createElement("span", { className: "secondary" }, `${item.kind} ${item.number}, ${reason}`);
    return createElement("li", {}, createSwatch(item.colour), createLink(item), " ", details);
  });
  const omittedCount = items.length - rows.length;
  const list = createElement("ul", { className: "plain", id: "matching-topics" }, ...rows);
  return createSection("Themes and topics", list, omittedCount > 0 && createNote(`And ${omittedCount} more.`));
}

function createDocumentSection(documentIndices) {
  const mapLink = createElement("a", { href: formatHash(getOpenItem(), "map") }, "Show them on the map");
  const title = `${formatCount(documentIndices.length, "document")} with a matching title or id`;
  return createSection(
    title,
    createDocumentList(
      documentIndices.map((row) => ({ row })),
      4,
    ),
    createNote(mapLink),
  );
}

function updateResults() {
  clearTimeout(debounceTimer);
  if (!input.value.trim()) {
    resultsElement.replaceChildren();
    highlightDocuments(null);
    return;
  }
  const { items, documentIndices, suggestions } = search(input.value);
  const sections = [];
  if (items.length > 0) sections.push(createItemSection(items));
  if (documentIndices.length > 0) sections.push(createDocumentSection(documentIndices));
  if (sections.length === 0) {
    const buttons = suggestions.map((word) => createButton(word, () => searchFor(word)));
    const actions = createElement("span", { className: "actions" }, ...buttons);
    sections.push(
      createNote("Nothing matches the query.", buttons.length > 0 && " Words that start with it: ", actions),
    );
  }
  resultsElement.replaceChildren(...sections);
  highlightDocuments(documentIndices.length > 0 ? { query: input.value.trim(), documentIndices } : null);
}

export function searchFor(query) {
  input.value = query;
  updateResults();
  input.scrollIntoView({ block: "nearest" });
}

/** Hide the results, which would push an opened topic out of view. The query stays, and so does the map's highlight. */
export function hideResults() {
  clearTimeout(debounceTimer);
  resultsElement.replaceChildren();
}

input.oninput = () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(updateResults, DEBOUNCE_MILLISECONDS);
};
input.onfocus = () => input.value && updateResults();
input.onkeydown = (event) => {
  if (event.key !== "Enter") return;
  updateResults();
  resultsElement.querySelector("#matching-topics a")?.click();
};
