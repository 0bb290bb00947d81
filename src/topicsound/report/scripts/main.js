/** The report's entry point, which renders the page whenever the address or the edits change. */

import { renderMap } from "document_map";
import { renderExplorer } from "explorer";
import { findItem } from "model";
import { highlightTopics } from "plots";
import { getOpenItem, scrollToSection, updateSectionLinks } from "router";
import { hideResults } from "search";

const reportTitle = document.title;
let renderedItem;

/** Update the links that the templates wrote, and mark those of the open topic or theme. */
function updateStaticLinks(openItem) {
  for (const link of document.querySelectorAll("a[data-label]")) {
    const item = findItem(link.hash.slice(1));
    const isUnchanged = !item || item.parts.length > 1; // the figures beside a merged topic's link are one part's
    link.textContent = isUnchanged ? link.dataset.label : item.label;
    link.ariaCurrent = item && item === openItem ? "true" : null;
  }
}

function renderPage() {
  renderedItem = getOpenItem();
  document.title = renderedItem ? `${renderedItem.label} · ${reportTitle}` : reportTitle;
  renderExplorer();
  renderMap();
  highlightTopics(renderedItem?.topicNumbers ?? []);
  updateStaticLinks(renderedItem);
  updateSectionLinks();
}

function handleNavigation() {
  hideResults();
  if (!renderedItem || renderedItem !== getOpenItem()) renderPage();
  scrollToSection();
}

addEventListener("hashchange", handleNavigation);
addEventListener("modelchange", () => {
  hideResults();
  renderPage();
});
// A link to the current address fires no hashchange event.
addEventListener("click", (event) => event.target.closest("a")?.href === location.href && handleNavigation());

renderPage();
scrollToSection();
document.body.dataset.ready = true;
