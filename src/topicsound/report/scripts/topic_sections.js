/** The sections of the explorer that only a topic has. Each function takes an entry of `data.topics`. */

import { createButton, createElement, createNote, createSection, formatPercent, joinNodes } from "dom";
import { searchFor } from "search";

const MAX_BAR_WIDTH_PERCENT = 60;
const RANKING_NOTES = {
  probability: "The most probable words. Move the slider to favour those that are rare elsewhere.",
  frex: "The words that are both frequent in this topic and exclusive to it.",
};

// The reader's choice applies to every topic.
const ranking = { method: "probability", liftStep: 0 };

const formatTerm = (term) => term.replaceAll("_", " ");

function createWordRow([term, wordGivenTopic, topicGivenWord], maxProbability) {
  const word = formatTerm(term);
  const properties = { className: "word", dir: "auto", title: "Find the topics of this word" };
  const bar = createElement("i", { style: `width: ${(MAX_BAR_WIDTH_PERCENT * wordGivenTopic) / maxProbability}%` });
  const barLabel = formatPercent(wordGivenTopic, wordGivenTopic < 0.001 ? 2 : 1);
  return createElement(
    "tr",
    {},
    createElement(
      "td",
      { className: "text" },
      createButton(word, () => searchFor(word), properties),
    ),
    createElement("td", {}, createElement("div", { className: "bar" }, bar, barLabel)),
    createElement("td", {}, formatPercent(topicGivenWord)),
  );
}

export function createWordSection(topic) {
  const body = createElement("tbody", {});
  const note = createNote();
  const options = [new Option("probability", "probability"), new Option("FREX", "frex")];
  const select = createElement("select", { id: "ranking" }, ...options);
  const slider = createElement("input", { id: "relevance", type: "range", max: topic.rankings.length - 1 });
  const sliderLabel = createElement("label", { className: "slider" }, slider, "lift");
  const renderRows = () => {
    const isFrex = ranking.method === "frex";
    const words = (isFrex ? topic.frexRanking : topic.rankings[ranking.liftStep]).map((index) => topic.words[index]);
    const maxProbability = Math.max(...words.map(([, probability]) => probability));
    body.replaceChildren(...words.map((word) => createWordRow(word, maxProbability)));
    sliderLabel.hidden = isFrex;
    note.textContent = RANKING_NOTES[ranking.method];
  };
  [select.value, slider.value] = [ranking.method, ranking.liftStep];
  select.onchange = slider.oninput = () => {
    Object.assign(ranking, { method: select.value, liftStep: slider.valueAsNumber });
    renderRows();
  };
  renderRows();
  note.classList.add("screen-only");
  const header = createElement(
    "tr",
    {},
    createElement("th", { className: "text" }, "word"),
    createElement("th", { className: "text", title: "P(word | topic)" }, "fraction of the topic"),
    createElement("th", { title: "P(topic | word)" }, "uses in this topic"),
  );
  const selectLabel = createElement("label", {}, "Rank by ", select);
  return createSection(
    "Words",
    createElement("div", { className: "controls screen-only" }, selectLabel, sliderLabel),
    createElement("table", { id: "top-words" }, createElement("thead", {}, header), body),
    note,
  );
}

/** List other models' topics, each a label and its words, and mark the words that are not top words of `topic`. */
function createMatchList(id, topic, matches) {
  const topTerms = new Set(topic.rankings[0].map((index) => topic.words[index][0]));
  const createWord = (term) =>
    createElement("bdi", { className: topTerms.has(term) ? "" : "unmatched" }, formatTerm(term));
  const createRow = ([label, terms]) =>
    createElement("li", {}, `${label}: `, ...joinNodes(terms.map(createWord), ", "));
  return createElement("ul", { id, className: "plain" }, ...matches.map(createRow));
}

export function createStabilitySection(topic) {
  const { matchedTopics, halfMatches } = topic;
  const hasMatches = matchedTopics.length + halfMatches.length > 0;
  return createElement(
    "details",
    { id: "stability" },
    createElement("summary", {}, "Evidence for this topic"),
    createElement("p", { id: "topic-statistics" }, topic.statistics),
    matchedTopics.length > 0 &&
      createSection("The matching topic in other runs", createMatchList("matched-topics", topic, matchedTopics)),
    halfMatches.length > 0 &&
      createSection("In each half of the documents", createMatchList("half-matches", topic, halfMatches)),
    hasMatches && createNote(`Words in italics are not among this topic's top ${topic.rankings[0].length}.`),
  );
}
