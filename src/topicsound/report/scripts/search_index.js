/** Finding the topics, themes and documents that match a query. Only entire words match, in any inflection. */

import { data } from "data";
import { getElement } from "dom";
import { findItem, listThemes, listTopics } from "model";

const MAX_SUGGESTIONS = 6;
const MAX_MATCHED_TERMS = 5;
// A word's score is P(topic | word) as a percentage, so labels rank before words.
const LABEL_MATCH_SCORE = 200;
// A word, or one character of a script that is written without spaces.
const WORD_PATTERN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[[\p{L}\p{N}]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]]+/gv;

const normalizeText = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}|['’]s\b/giu, "")
    .toLowerCase();
const splitWords = (text) => normalizeText(text).match(WORD_PATTERN) ?? [];
const formatTerm = (term) => term.replaceAll("_", " ");

let index; // built on the first search

function buildIndex() {
  const { wordTopicIndex, genericWords, lemmas } = JSON.parse(getElement("search-data").text);
  index = {
    genericWords: new Set(genericWords),
    lemmaByWord: new Map(Object.entries(lemmas).map((pair) => pair.map(normalizeText))),
    stemByWord: new Map(),
  };
  index.terms = wordTopicIndex.map(([term, ...pairs]) => ({ term, pairs, stems: splitStems(term) }));
  index.titleStems = data.documents.titles.map(splitStems);
}

/** Reduce a word to the corpus's lemma, and remove an English plural ending, which the corpus may never have had. */
function getStem(word) {
  let stem = index.stemByWord.get(word);
  if (stem === undefined) {
    const lemma = index.lemmaByWord.get(word) ?? word;
    stem = lemma.replace(/(?<=..)ies$/, "y").replace(/(?<=ss|sh|ch|x)es$|(?<=..[^isu])s$/, "");
    index.stemByWord.set(word, stem);
  }
  return stem;
}

const splitStems = (text) => splitWords(text).map(getStem);

/** Test whether consecutive `stems` spell `phrase`. Joining them makes "pre-trained" match "pretrained". */
function containsPhrase(stems, phrase) {
  for (let start = 0; start < stems.length; start++) {
    let joined = stems[start];
    for (let end = start + 1; phrase.startsWith(joined); joined += stems[end++]) {
      if (joined === phrase) return true;
      if (end === stems.length) break;
    }
  }
  return false;
}

/** Find each topic's best match among the term that equals `phrase`, or else the terms that contain it. */
function matchTerms(phrase) {
  const containing = index.terms.filter(({ stems }) => containsPhrase(stems, phrase));
  const equal = containing.filter(({ stems }) => stems.join("") === phrase);
  const matches = new Map();
  for (const { term, pairs } of (equal.length > 0 ? equal : containing).slice(0, MAX_MATCHED_TERMS)) {
    const scoreByTopic = new Map(); // the reader may have merged topics
    for (let offset = 0; offset < pairs.length; offset += 2) {
      const topic = findItem(`topic-${pairs[offset]}`);
      scoreByTopic.set(topic, (scoreByTopic.get(topic) ?? 0) + pairs[offset + 1]);
    }
    const kind = index.genericWords.has(term) ? "the generic word " : "";
    for (const [topic, score] of scoreByTopic) {
      if (!matches.has(topic)) matches.set(topic, { score, reason: `${score}% of ${kind}“${formatTerm(term)}”` });
    }
  }
  return matches;
}

/** Find the topics that match each of several words. */
function matchAllWords(stems) {
  const matchesByWord = stems.map(matchTerms).filter((matches) => matches.size > 0);
  const matches = new Map();
  for (const topic of matchesByWord[0]?.keys() ?? []) {
    const wordMatches = matchesByWord.map((other) => other.get(topic));
    if (wordMatches.includes(undefined)) continue;
    const reason = wordMatches.map((match) => match.reason).join(", ");
    matches.set(topic, { score: Math.min(...wordMatches.map((match) => match.score)), reason });
  }
  return matches;
}

/**
 * Search for a text. The result has the matching `items` in descending order of score, the `documentIndices` whose
 * title or id matches, and `suggestions`, which complete the query if nothing matches.
 */
export function search(query) {
  if (!index) buildIndex();
  const stems = splitStems(query);
  // The second spelling covers a word whose parts have other lemmas, such as "pre-trained".
  const phrases = stems.length > 0 ? [...new Set([stems.join(""), getStem(splitWords(query).join(""))])] : [];
  const isMatch = (textStems) =>
    phrases.some((phrase) => containsPhrase(textStems, phrase)) ||
    (stems.length > 1 && stems.every((stem) => textStems.includes(stem)));

  const matches = phrases.map(matchTerms).find((found) => found.size > 0) ?? matchAllWords(stems);
  for (const item of [...listThemes(), ...listTopics()]) {
    if (!isMatch(splitStems(item.label))) continue;
    const match = matches.get(item);
    matches.set(item, { score: LABEL_MATCH_SCORE + (match?.score ?? 0), reason: match?.reason ?? "in its name" });
  }
  const items = [...matches].map(([item, match]) => ({ item, ...match })).sort((a, b) => b.score - a.score);
  const { ids } = data.documents;
  const documentIndices = [...ids.keys()].filter((row) => ids[row] === query.trim() || isMatch(index.titleStems[row]));
  const prefix = splitWords(query).join(" ");
  const needsSuggestions = prefix && items.length === 0 && documentIndices.length === 0;
  const suggestions = (needsSuggestions ? index.terms : [])
    .filter(({ term }) => splitWords(term).join(" ").startsWith(prefix))
    .slice(0, MAX_SUGGESTIONS)
    .map(({ term }) => formatTerm(term));
  return { items, documentIndices, suggestions };
}
