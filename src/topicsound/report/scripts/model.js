/**
 * The topics and themes after the reader's edits, which have the keys of curation.toml and the same meaning.
 *
 * An item is a topic or a theme. Its `parts` are the entries of `data` that it consists of: a merged topic has several,
 * and a new theme has none. `topicNumbers` lists the topics of `data` that it covers. Edits replace all items.
 */

import { data } from "data";

let itemByKey; // a merged topic is found under the key of each of its parts
let topics;
let themes;

export const findItem = (key) => itemByKey.get(key);
export const listTopics = () => topics;
export const listThemes = () => themes;

const sumPrevalences = (items) => items.reduce((sum, item) => sum + item.prevalence, 0);

function createItem(kind, number, parts) {
  return { kind, number, key: `${kind}-${number}`, parts, name: parts[0]?.name };
}

function applyEdit(edit, topicByNumber, themeByNumber) {
  if (edit.merge) {
    const [kept, ...others] = edit.merge.map((number) => topicByNumber.get(number));
    for (const other of others) {
      kept.parts.push(...other.parts);
      kept.name ||= other.name;
      topicByNumber.delete(other.number);
    }
  } else if (edit.move) {
    if (!themeByNumber.has(edit.theme)) themeByNumber.set(edit.theme, createItem("theme", edit.theme, []));
    for (const number of edit.move) topicByNumber.get(number).theme = themeByNumber.get(edit.theme);
  } else {
    (topicByNumber.get(edit.topic) ?? themeByNumber.get(edit.theme)).name = edit.name;
  }
}

/** Rebuild the items from `data` and `edits`. */
export function applyEdits(edits) {
  const themeByNumber = new Map(data.themes.map((part) => [part.number, createItem("theme", part.number, [part])]));
  const topicByNumber = new Map(
    data.topics.map((part) => [
      part.number,
      { ...createItem("topic", part.number, [part]), theme: themeByNumber.get(part.theme) },
    ]),
  );
  for (const edit of edits) applyEdit(edit, topicByNumber, themeByNumber);

  topics = [...topicByNumber.values()];
  for (const topic of topics) {
    topic.topicNumbers = topic.parts.map((part) => part.number);
    topic.prevalence = sumPrevalences(topic.parts);
  }
  const byPrevalence = (first, second) => second.prevalence - first.prevalence;
  const topicsByTheme = Map.groupBy(topics.toSorted(byPrevalence), (topic) => topic.theme);
  [...themeByNumber.values()].forEach((theme, index) => {
    theme.topics = topicsByTheme.get(theme) ?? [];
    theme.topicNumbers = theme.topics.flatMap((topic) => topic.topicNumbers);
    theme.prevalence = sumPrevalences(theme.topics);
    for (const item of [theme, ...theme.topics]) item.colour = data.themeColours[index % data.themeColours.length];
  });
  themes = [...topicsByTheme.keys()].sort(byPrevalence);

  itemByKey = new Map(themes.map((theme) => [theme.key, theme]));
  for (const topic of topics) for (const number of topic.topicNumbers) itemByKey.set(`topic-${number}`, topic);
  for (const item of [...themes, ...topics]) {
    const isRenamed = item.name && item.name !== item.parts[0]?.name;
    item.label = item.parts.length === 1 && !isRenamed ? item.parts[0].label : item.name;
    item.label ||= item.parts.map((part) => part.label).join(" + ");
  }
}

applyEdits([]);
