/** Lists of documents. A document is identified by its row in `data.documents`. */

import { data } from "data";
import { createButton, createElement } from "dom";
import { findItem } from "model";
import { createLink } from "router";

const ADDED_ROW_COUNT = 25;

export const getMainTopic = (row) => findItem(`topic-${data.documents.mainTopics[row]}`);

/** Create a document's title and details. Without the `percentage` of a topic, the details link to its main topic. */
export function createDocumentNodes({ row, percentage }) {
  const { titles, ids, years } = data.documents;
  const details = [percentage && `${percentage}%`, years?.[row], ids[row]].filter(Boolean).join(" · ");
  const link = percentage === undefined && createLink(getMainTopic(row));
  return [
    createElement("bdi", {}, titles[row]),
    " ",
    createElement("span", { className: "secondary" }, details, link && " · ", link),
  ];
}

/** List the first `initialCount` entries, with a button that adds more. */
export function createDocumentList(entries, initialCount) {
  const list = createElement("ol", { className: "documents" });
  const appendRows = (count) => {
    const start = list.children.length;
    list.append(
      ...entries.slice(start, start + count).map((entry) => createElement("li", {}, ...createDocumentNodes(entry))),
    );
    button.hidden = list.children.length === entries.length;
  };
  const button = createButton("Show more", () => appendRows(ADDED_ROW_COUNT));
  appendRows(initialCount);
  return createElement("div", {}, list, button);
}

/** Sum the documents' percentages over the `parts` of a topic, or take those of a theme, in descending order. */
export function rankDocuments(parts) {
  const percentageByRow = new Map();
  for (const { documentRows, documentPercentages } of parts) {
    documentRows.forEach((row, rank) => {
      percentageByRow.set(row, Math.min(100, (percentageByRow.get(row) ?? 0) + documentPercentages[rank]));
    });
  }
  return [...percentageByRow]
    .map(([row, percentage]) => ({ row, percentage }))
    .sort((a, b) => b.percentage - a.percentage);
}
