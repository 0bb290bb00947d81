/** Renaming, merging and regrouping, with undo, and the download of curation.toml. */

import { data } from "data";
import { createButton, createElement, createNote, formatCount, getElement, saveFile } from "dom";
import { applyEdits, listThemes, listTopics } from "model";

const NEW_THEME_VALUE = "new";
const MIN_TOPIC_COUNT = 2;

// An action has a `description`, and the `edits` that it adds to the file.
const actions = [];
let downloadedText = data.curation.text;

const listEdits = () => actions.flatMap((action) => action.edits);

/** Format a value as TOML, whose strings and arrays are those of JSON, except that DEL must be escaped too. */
const formatValue = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");

function formatCuration() {
  const formatLine = ([key, value]) => `${key} = ${formatValue(value)}\n`;
  const tables = listEdits().map((edit) => `[[edit]]\n${Object.entries(edit).map(formatLine).join("")}`);
  return [data.curation.text, ...tables].join("\n");
}

function updateModel() {
  applyEdits(listEdits());
  getElement("edit-bar").hidden = actions.length === 0;
  getElement("edit-count").textContent = formatCount(actions.length, "edit");
  getElement("last-edit").textContent = actions.at(-1)?.description ?? "";
  dispatchEvent(new Event("modelchange"));
}

function addAction(description, ...edits) {
  actions.push({ description, edits });
  updateModel();
}

/** Collapse whitespace as Python's `str.split` does, so that the study stores the name that the page shows. */
const normalizeName = (text) =>
  text
    .toWellFormed()
    .replace(/[\s\x1c-\x1f\x85]+/g, " ")
    .trim();

function createNameInput(id, value, ariaLabel) {
  const input = createElement("input", { id, value, ariaLabel, dir: "auto", maxLength: data.curation.maxNameLength });
  input.oninput = () => input.setCustomValidity("");
  return input;
}

/** Get the name in `input`, or show why it cannot be that of `item` and return null. */
function validateName(input, item) {
  const name = normalizeName(input.value);
  const isUsed = (other) => other !== item && other.label.toLowerCase() === name.toLowerCase();
  const homonym = [...listThemes(), ...listTopics()].find(isUsed);
  if (homonym) input.setCustomValidity(`This is the name of ${homonym.kind} ${homonym.number}. Enter another.`);
  if (!name) input.setCustomValidity("Enter a name.");
  return input.reportValidity() ? name : null;
}

function createForm(label, controls, buttonText, onSubmit) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  const labelElement = createElement("label", { htmlFor: controls[0].id }, label);
  return createElement("form", { onsubmit }, labelElement, ...controls, createElement("button", {}, buttonText));
}

function createSelect(id, prompt, options) {
  return createElement("select", { id, required: true }, new Option(prompt, ""), ...options);
}

function createRenameForm(item) {
  const input = createNameInput("edit-name", item.label, null);
  return createForm("Name", [input], "Rename", () => {
    const name = validateName(input, item);
    if (!name || name === item.name) return;
    addAction(`Renamed ${item.kind} ${item.number} to “${name}”.`, { [item.kind]: item.number, name });
  });
}

function createMergeForm(topic) {
  const groups = listThemes().map((theme) => {
    const others = theme.topics.filter((other) => other !== topic);
    const options = others.map((other) => new Option(`${other.label} (${other.number})`, other.number));
    return options.length > 0 && createElement("optgroup", { label: theme.label }, ...options);
  });
  const select = createSelect("edit-merge", "Select a topic", groups);
  return createForm("Merge with", [select], "Merge", () => {
    addAction(`Merged topic ${select.value} into topic ${topic.number}.`, {
      merge: [topic.number, Number(select.value)],
    });
  });
}

function createMoveForm(topic) {
  const options = listThemes()
    .filter((theme) => theme !== topic.theme)
    .map((theme) => new Option(theme.label, theme.number));
  const select = createSelect("edit-move", "Select a theme", [...options, new Option("A new theme", NEW_THEME_VALUE)]);
  const nameInput = createNameInput("edit-theme-name", "", "The name of the new theme");
  Object.assign(nameInput, { hidden: true, disabled: true, placeholder: nameInput.ariaLabel });
  select.onchange = () => (nameInput.hidden = nameInput.disabled = select.value !== NEW_THEME_VALUE);
  return createForm("Move to", [select, nameInput], "Move", () => {
    const move = [topic.number];
    const describe = (label) => `Moved topic ${topic.number} to “${label}”.`;
    if (select.value !== NEW_THEME_VALUE) {
      return addAction(describe(select.selectedOptions[0].text), { move, theme: Number(select.value) });
    }
    const name = validateName(nameInput);
    const theme =
      1 + Math.max(...data.themes.map(({ number }) => number), ...listEdits().map((edit) => edit.theme ?? 0));
    if (name) addAction(describe(name), { move, theme }, { theme, name });
  });
}

/** Create the button that shows the forms for `item`, and the element that holds them. */
export function createEditor(item, isExpanded) {
  const isTopic = item.kind === "topic";
  const element = createElement(
    "div",
    { id: "editor", className: "screen-only", hidden: !isExpanded },
    createRenameForm(item),
    isTopic && listTopics().length > MIN_TOPIC_COUNT && createMergeForm(item),
    isTopic && createMoveForm(item),
    createNote(
      isTopic ? "" : "To merge a topic or to move it to another theme, open that topic. ",
      "Edits stay in this page until you download curation.toml and apply it to the study.",
    ),
  );
  const toggleForms = () => {
    element.hidden = !element.hidden;
    button.ariaExpanded = !element.hidden;
  };
  const button = createButton("Edit", toggleForms, { id: "edit-toggle", ariaExpanded: isExpanded });
  return { button, element };
}

getElement("edit-undo").onclick = () => {
  actions.pop();
  updateModel();
};
getElement("edit-download").onclick = () => {
  downloadedText = formatCuration();
  saveFile("curation.toml", new Blob([downloadedText], { type: "application/toml" }));
};
addEventListener("beforeunload", (event) => {
  if (actions.length > 0 && formatCuration() !== downloadedText) event.preventDefault();
});
