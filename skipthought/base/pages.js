// What every page shares. A user's text is added as a text node, and never as markup.
"use strict";

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/gu;

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// By most of its letters. The browser's own rule goes by the first.
function direction(text, withNoLetters = "ltr") {
  const letters = text.replace(/\P{L}+/gu, "");
  if (!letters) return withNoLetters;
  return 2 * letters.replace(RIGHT_TO_LEFT, "").length < letters.length ? "rtl" : "ltr";
}

// Below, `parts` is a text, or a list of its pieces in which every second one is to be marked.

// A name, a title or a label, within a line. One such as card_not_working may break at each _.
function userName(parts) {
  const pieces = [parts].flat();
  const breakable = (piece) => piece.split(/(?<=_)/).flatMap((word, place) => (place ? [element("wbr"), word] : [word]));
  const nodes = pieces.flatMap((piece, place) => (place % 2 ? element("mark", {}, piece) : breakable(piece)));
  return element("bdi", { dir: direction(pieces.join("")) }, ...nodes);
}

// A whole text, with a direction for each paragraph. Neighbours that agree share an element.
function userText(parts) {
  const pieces = [parts].flat();
  const lines = pieces.join("").split("\n");
  const block = element("div", { className: "text" });
  let line = 0;
  pieces.forEach((piece, place) => {
    for (const run of piece.match(/[^\n]*\n|[^\n]+/g) || []) {
      const last = block.lastChild;
      const startsALine = !last || last.lastChild.textContent.endsWith("\n");
      const dir = startsALine ? direction(lines[line++], last?.dir) : last.dir;
      if (dir !== last?.dir) block.append(element("p", { dir }));
      block.lastChild.append(place % 2 ? element("mark", {}, run) : run);
    }
  });
  block.normalize();
  return block;
}

// A template writes a user's text in a <bdi>, or in an element of the class `text`.
addEventListener("DOMContentLoaded", () => {
  for (const name of document.querySelectorAll("bdi:not([dir])")) {
    name.dir = direction(name.textContent);
    if (!name.children.length) name.replaceChildren(...userName(name.textContent).childNodes);
  }
  for (const text of document.querySelectorAll(".text:not(:has(p))")) {
    text.replaceChildren(...userText(text.textContent).childNodes);
  }
});
