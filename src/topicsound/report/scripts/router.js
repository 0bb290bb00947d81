/** The address: "#topic-7" and "#theme-2" open one in the explorer, and "#topic-7/map" scrolls to a section instead. */

import { createElement, getElement } from "dom";
import { findItem } from "model";

const HASH_PATTERN = /^#(?:((?:topic|theme)-\d+)(?:\/|$))?(.*)$/;

function parseHash() {
  const [, key, sectionId] = HASH_PATTERN.exec(location.hash) ?? [];
  return { key, sectionId: sectionId || (key && "explorer") };
}

/** Get the topic or theme that the address names, or undefined. */
export const getOpenItem = () => findItem(parseHash().key);

/** Get the address's "topic-7" or "theme-2" if the report has no such item. */
export const getUnknownKey = () => (getOpenItem() ? undefined : parseHash().key);

export const formatHash = (item, sectionId) => `#${[item?.key, sectionId].filter(Boolean).join("/")}`;

export const createLink = (item, sectionId) =>
  createElement("a", { href: formatHash(item, sectionId), dir: "auto" }, item.label);

/** Make the links to sections keep the open topic or theme. */
export function updateSectionLinks() {
  for (const link of document.querySelectorAll("a[data-section]")) {
    link.href = formatHash(getOpenItem(), link.dataset.section);
  }
}

export function scrollToSection() {
  const section = getElement(parseHash().sectionId);
  if (!section) return;
  const { top, bottom } = section.getBoundingClientRect();
  const isMapInUse = section.id === "map" && top < innerHeight / 2 && bottom > innerHeight / 2;
  if (!isMapInUse) section.scrollIntoView();
}
