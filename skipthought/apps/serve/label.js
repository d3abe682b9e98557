// The labelling page. It moves on from a text only when the server has its label on disk.
"use strict";

const POLL_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 600; // between two keys of a word. Nobody reads a text so soon
const WEAKEST = 5;
const HELPFUL_GAIN = 1; // points
const tab = (sessionStorage.tab ||= String(Math.random()));

let status = { classes: [] };
let view = "label";
let row = null; // the one on the card
let listed = []; // the rows that were found, or that are to be reviewed
let chosen = null; // the labels that are ticked, while several may be given
let word = { at: -Infinity }; // the digits that were just pressed, which may begin a name such as 2fa
const skipped = [];
const undoable = []; // each is a row's key and, unless it was skipped, its labels after and before

// The server

async function request(route, body) {
  // A header holds only bytes, so the key goes as its UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.apiKey || ""));
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const options = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers };
  const response = await fetch(route, { ...options, signal: AbortSignal.timeout(60000) }).catch(() => {
    throw new Error("The server cannot be reached. Your earlier labels are saved. Start `skipthought label` again, and go on here.");
  });
  byId("login").hidden = response.status !== 401;
  if (response.ok) return response;
  if (response.status === 401) {
    byId("key").focus();
    throw new Error(key ? "That API key is wrong." : "This server needs an API key.");
  }
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message || `The server gave no answer (status ${response.status}).`);
}

const ask = async (route, body) => (await request(route, body)).json();

// One action at a time, so that no key press falls on a text that has not been seen.
async function act(action) {
  const main = document.querySelector("main");
  if (main.ariaBusy) return;
  main.ariaBusy = true;
  try {
    await action();
    showError("");
  } catch (error) {
    showError(error.message);
  }
  main.ariaBusy = null;
  refresh();
}

async function refresh() {
  const names = JSON.stringify(classNames());
  try {
    status = await ask("status");
  } catch (error) {
    byId("learning").textContent = error.message;
    return;
  }
  showProgress();
  if (names === JSON.stringify(classNames())) return;
  if (row) showChoices();
  if (view === "classes") showClasses();
}

// Small parts

const classNames = () => status.classes.map(({ name }) => name);
const plain = (name) => name.toLowerCase().replace(/[\s_-]+/g, " ");
const percent = (value) => `${Math.round(value)}%`;
const quiet = (...children) => element("span", { className: "quiet" }, ...children);
const keyHint = (key) => element("kbd", { ariaHidden: "true" }, key);
const joined = (nodes, separator) => nodes.flatMap((node, place) => (place ? [separator, node] : [node]));
const labelNames = (labels) => (labels.length ? joined(labels.map(userName), ", ") : ["none"]);
const tell = (...children) => byId("done").replaceChildren(...children);
const startOf = ({ text }) => userName(`“${[...text.slice(0, 200)].slice(0, 100).join("")}”`);

function showError(message) {
  byId("error").textContent = message;
  byId("error").hidden = !message;
}

function showSection(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  for (const button of document.querySelectorAll("nav button")) button.ariaCurrent = button.id === `to-${view}`;
  if (id !== "card") row = null;
}

function facts({ id, place, labels, suggested }) {
  const all = [
    labels && ["Labelled ", element("strong", {}, ...labelNames(labels))],
    suggested && ["the other rows suggest ", element("strong", {}, ...labelNames(suggested))],
    place && [userName(place)],
    id && ["id ", userName(id)],
  ];
  return joined(all.filter(Boolean), " · ").flat();
}

// The card

function showRow(found) {
  showSection("card");
  row = found;
  const finished = skipped.length ? "Only texts that you skipped are left. Reload the page to see them again." : "Every text has a label.";
  byId("text").replaceChildren(row ? userText(row.text) : finished);
  byId("text").className = row?.is_random ? "random" : "";
  byId("text").scrollTop = 0;
  byId("about").replaceChildren(...(row ? facts(row) : []));
  if (row?.is_random) byId("about").prepend(element("strong", {}, "Drawn at random for the score, so no guess"), " · ");
  for (const id of ["skip", "none", "several", "typed"]) byId(id).disabled = !row;
  byId("undo").disabled = !undoable.length;
  byId("back").hidden = view === "label";
  byId("typed").value = "";
  chosen = row && (status.has_several || row.labels?.length > 1) ? new Set(row.labels) : null;
  showChoices();
  byId("text").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// The likeliest come first. With no guess they are in alphabetical order, which gives nothing away.
function showChoices() {
  const typed = byId("typed").value.trim();
  const likely = new Map(row?.guesses);
  const rank = (name) => (typed ? 4 * (plain(name) === plain(typed)) + 2 * plain(name).startsWith(plain(typed)) : 0) + (likely.get(name) || 0);
  const leading = [row?.suggested, row?.labels].flat(); // of a row that is looked at again
  const names = (row ? classNames() : [])
    .filter((name) => plain(typed).split(" ").every((word) => plain(name).includes(word)))
    .sort((one, other) => rank(other) - rank(one) || leading.includes(other) - leading.includes(one) || one.localeCompare(other));
  const buttons = names.map((name, place) => {
    const share = 100 * (likely.get(name) || 0);
    const hint = !typed && place < 9 && keyHint(String(place + 1));
    const button = element("button", { value: name }, hint, userName(name), share >= 1 && quiet(percent(share)));
    button.style.setProperty("--likely", percent(share));
    button.onclick = (event) => choose(name, event.shiftKey);
    return button;
  });
  if (typed && row && !names.some((name) => plain(name) === plain(typed))) {
    const onclick = (event) => choose(typed, event.shiftKey);
    buttons.push(element("button", { onclick }, element("span", {}, "Add the class ", element("strong", {}, userName(typed)))));
  }
  if (typed) buttons[0]?.prepend(keyHint("↵"));
  byId("choices").replaceChildren(...buttons);
  byId("typed").placeholder = status.classes.length ? "Type to find a class, or to add one" : "Type a class for this text, and press Enter";
  showTicks();
}

function showTicks() {
  const ticked = chosen || new Set(row?.labels);
  for (const button of byId("choices").children) button.ariaPressed = ticked.has(button.value);
  byId("several").ariaPressed = Boolean(chosen);
  byId("save").hidden = !chosen;
  byId("save").disabled = !chosen?.size;
  byId("save").replaceChildren(keyHint("↵"), ` Save ${counted(ticked.size, "label")}`);
}

function choose(name, isOneOfSeveral) {
  return act(async () => {
    // A class that the user typed is new. One that was on a button may have been renamed since.
    if (name === byId("typed").value.trim() && !classNames().includes(name)) name = await nameClass({ name });
    if (isOneOfSeveral) chosen ||= new Set(row.labels);
    if (!chosen) return save([name]);
    if (!chosen.delete(name)) chosen.add(name);
    if (!byId("typed").value) return showTicks();
    byId("typed").value = "";
    byId("text").focus({ preventScroll: true });
    showChoices();
  });
}

async function save(labels) {
  const { key } = row;
  const saved = await ask("label", { key, labels, before: row.labels });
  if (!saved.is_saved) {
    showRow(await ask("row", { key }));
    throw new Error("This text was labelled in another tab meanwhile. Choose again to overrule that, or skip it.");
  }
  undoable.push({ key, labels, before: row.labels });
  row.labels = labels;
  tell("Saved ", element("strong", {}, ...labelNames(labels)), " for ", startOf(row));
  await showNext();
}

async function skip() {
  if (view === "label") skipped.push(row.key);
  undoable.push({ key: row.key });
  tell("Skipped ", startOf(row));
  await showNext();
}

async function undo() {
  const { key, labels, before } = undoable.at(-1);
  const isUndone = !labels || (await ask("label", { key, labels: before, before: labels })).is_saved;
  undoable.pop();
  if (skipped.at(-1) === key) skipped.pop();
  showRow(await ask("row", { key }));
  if (!isUndone) throw new Error("This text's label has been changed since, so it was left as it is.");
  tell(labels ? "Took back " : "", ...(labels ? labelNames(labels) : []));
}

async function showNext() {
  if (view === "label") return showRow(await ask("next", { tab, skipped }));
  const next = listed[listed.findIndex(({ key }) => key === row.key) + 1];
  return next ? showRow(await ask("row", { key: next.key })) : showList();
}

// Searching and reviewing

async function showList(offset = 0) {
  const wanted = () => JSON.stringify([view, byId("query").value, byId("among").value]);
  const before = wanted();
  const asked = { query: byId("query").value, ...JSON.parse(byId("among").value || "{}") };
  const { rows, total } = await (view === "review" ? ask("doubtful") : ask("search", { ...asked, offset }));
  if (wanted() !== before) return; // a later request is on its way
  const wasOpen = row?.key;
  showSection("list");
  listed = [...listed.slice(0, offset), ...rows];
  const doubts = total ? "The other rows contradict these labels, the likeliest mistake first. With few labels, most of them are sound." : "No label is in doubt.";
  byId("found").textContent = view === "review" ? doubts : counted(total, "text");
  byId("search").hidden = view === "review";
  byId("more").hidden = listed.length >= total;
  const buttons = listed.map((each) => {
    const onclick = () => act(async () => showRow(await ask("row", { key: each.key })));
    return element("button", { onclick }, userText(each.excerpt), quiet(...facts(each)));
  });
  byId("rows").replaceChildren(...buttons.map((button) => element("li", {}, button)));
  if (offset || wasOpen) buttons[offset || Math.max(0, listed.findIndex(({ key }) => key === wasOpen))]?.focus();
}

async function search(among = byId("among").value) {
  const option = (name, filter) => new Option(name, JSON.stringify(filter));
  const classes = classNames().map((label) => option(label, { label }));
  byId("among").replaceChildren(option("All texts", {}), option("Unlabelled", { is_labelled: false }), option("Labelled", { is_labelled: true }), ...classes);
  byId("among").value = among;
  if (!byId("among").value) byId("among").selectedIndex = 0;
  view = "search";
  await showList();
  byId("query").focus();
}

function linkToTexts(label, ...children) {
  const onclick = () => {
    byId("query").value = "";
    act(() => search(JSON.stringify({ label })));
  };
  return element("button", { className: "link", onclick }, ...children);
}

// The classes

function showClasses() {
  showSection("classes");
  const forms = status.classes.map(({ name, count }) => {
    const input = element("input", { value: name, required: true, dir: "auto", ariaLabel: `The name of ${name}` });
    const button = element("button", { hidden: true }, "Rename");
    input.oninput = () => (button.hidden = input.value === name);
    const onsubmit = submitting(() => rename(name, input.value.trim()));
    return element("form", { className: "row", onsubmit }, input, button, linkToTexts(name, counted(count, "text")));
  });
  byId("names").replaceChildren(...forms);
}

// It returns the name as the run spells it.
async function nameClass(asked) {
  const { name } = await ask("class", asked);
  status = await ask("status");
  return name;
}

async function rename(old, typed) {
  const isMerge = classNames().some((name) => name !== old && plain(name) === plain(typed));
  if (old === typed || (isMerge && !confirm(`Merge “${old}” into “${typed}”? This cannot be undone.`))) return;
  const name = await nameClass({ old, name: typed });
  const renamed = (labels) => labels && [...new Set(labels.map((label) => (label === old ? name : label)))];
  for (const each of undoable) Object.assign(each, { labels: renamed(each.labels), before: renamed(each.before) });
  tell(isMerge ? "Merged " : "Renamed ", userName(old), isMerge ? " into " : " to ", userName(name));
  showClasses();
  byId("names").children[classNames().indexOf(name)]?.firstChild.focus();
}

// The progress

function scale(from, to) {
  const bar = element("div", { className: "bar" });
  Object.assign(bar.style, { marginInlineStart: `${from}%`, width: `${to - from}%` });
  return element("div", { className: "scale" }, bar);
}

function accuracyOf({ accuracy, interval, random_rows, more_rows, texts, all_texts }) {
  if (!interval) {
    const advice = more_rows ? `Not known yet. It takes ${counted(more_rows, "more label")} on texts that are drawn at random.` : "Not known yet. Give some labels here, of two classes or more.";
    return [element("p", {}, advice)];
  }
  const range = `Between ${percent(interval[0])} and ${percent(interval[1])} (a 95% interval), by ${counted(random_rows, "text")} drawn at random.`;
  const limit = texts < all_texts && ` They are of the ${counted(texts, "text")} that the run had first.`;
  return [element("strong", {}, percent(accuracy)), scale(...interval), element("p", { className: "quiet" }, range, limit)];
}

let shownScores = null;

function showProgress() {
  const { name, labelled, total, scores, is_learning, failure } = status;
  document.title = `Label ${name}`;
  document.querySelector("aside").hidden = false;
  byId("name").textContent = name;
  byId("count").textContent = `${labelled.toLocaleString("en")} of ${counted(total, "text")} labelled`;
  const state = is_learning ? "Learning in the background…" : "The model has learnt every label.";
  byId("learning").textContent = failure ? `The labels are saved, but learning failed. ${failure}` : state;
  byId("learning").className = failure ? "error" : "quiet";
  byId("one-label").hidden = status.has_several || !status.with_several;
  if (shownScores === JSON.stringify(scores)) return; // the keyboard's focus may be on a class
  shownScores = JSON.stringify(scores);
  byId("accuracy").replaceChildren(...accuracyOf(scores));
  const helps = `More labels still help: with half as many, it gets ${counted(Math.round(scores.gain), "point")} less on the labelled texts.`;
  const advice = scores.gain > HELPFUL_GAIN ? helps : "More labels help little now: it does about as well with half as many.";
  byId("gain").textContent = typeof scores.gain === "number" ? advice : "";
  // Laplace's rule, so that 1 found of 8 is weaker than 0 of 1.
  const smoothed = ({ rows, recall }) => ((recall * rows) / 100 + 1) / (rows + 2);
  const weak = (scores.classes || []).filter(({ rows, recall }) => rows && recall < 100).sort((one, other) => smoothed(one) - smoothed(other));
  const lines = weak.slice(0, WEAKEST).map(({ label, rows, recall }) => {
    return element("p", {}, linkToTexts(label, userName(label)), quiet(`finds ${Math.round((recall * rows) / 100)} of ${rows}`));
  });
  byId("weakest").replaceChildren(...(lines.length ? [element("h2", {}, "The weakest classes"), quiet("Among your labelled texts. Most were picked for being hard, so it finds more of each class in the pile."), ...lines] : []));
}

async function download(format) {
  tell("Answering every text…");
  const href = URL.createObjectURL(await (await request(`answers.${format}`)).blob());
  element("a", { href, download: `answers.${format}` }).click();
  URL.revokeObjectURL(href);
  tell(`Downloaded answers.${format}`);
}

// What the user does

function submitting(action) {
  return (event) => {
    event.preventDefault();
    act(action);
  };
}

async function start() {
  status = await ask("status");
  view = "label";
  await showNext();
}

const CLICKS = {
  "to-label": start,
  "to-search": search,
  "to-review": () => ((view = "review"), showList()),
  "to-classes": () => ((view = "classes"), showClasses(), byId("new").focus()),
  undo,
  skip,
  none: () => save([]),
  save: () => save([...chosen]),
  several: () => ((chosen = chosen ? null : new Set(row.labels)), showTicks()),
  back: showList,
  more: () => showList(listed.length),
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = () => act(action);

const searchAgain = () => showList().catch((error) => showError(error.message));
byId("query").oninput = byId("among").onchange = searchAgain;
byId("typed").oninput = showChoices;
byId("downloads").onclick = ({ target }) => target.value && act(() => download(target.value));
byId("search").onsubmit = submitting(() => showList().then(() => byId("rows").querySelector("button")?.focus()));
byId("add").onsubmit = submitting(async () => {
  await nameClass({ name: byId("new").value.trim() });
  byId("new").value = "";
  showClasses();
});
byId("login").onsubmit = submitting(() => {
  sessionStorage.apiKey = byId("key").value.trim();
  return start();
});

function moveFocus(step, places) {
  places[places.indexOf(document.activeElement) + step]?.focus();
}

// What a key does on the card, or nothing if it is the browser's.
function cardAction({ key, code, shiftKey, target }) {
  const choices = [...byId("choices").children];
  const click = (button) => () => button && !button.hidden && button.dispatchEvent(new MouseEvent("click", { shiftKey }));
  const press = (id) => () => !byId(id).hidden && byId(id).click();
  const isTyping = target === byId("typed");
  const isOnAChoice = choices.includes(target);
  if (isTyping || isOnAChoice) {
    if (key === "ArrowDown" || key === "ArrowUp") return () => moveFocus(key === "ArrowDown" ? 1 : -1, [byId("typed"), ...choices]);
  }
  if (key === "Enter" && byId("typed").value.trim() && (isTyping || isOnAChoice)) return click(isTyping ? choices[0] : target);
  if (key === "Enter" && chosen?.size && (isOnAChoice || target === byId("several") || !target.matches("button"))) return press("save");
  if (key === "Escape" && (isTyping || byId("typed").value)) return () => ((byId("typed").value = ""), showChoices(), byId("text").focus());
  if (isTyping) return null;
  const id = { ArrowLeft: "undo", ArrowRight: "skip", "+": "several", Escape: "back", "/": "to-search" }[key];
  if (id) return press(id);
  // By the key's place, so that Shift and other layouts make no difference.
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1];
  return digit && (digit === "0" ? press("none") : click(choices[digit - 1]));
}

// A letter has followed the digits at once, so any labels that they gave are taken back.
async function retype() {
  word.isName = true;
  while (document.querySelector("main").ariaBusy) await new Promise((wake) => setTimeout(wake, 10));
  await act(async () => {
    while (undoable.length > word.undoable) await undo();
    chosen = word.chosen;
    byId("typed").value = word.typed;
    byId("typed").focus();
    showChoices();
  });
  word = { at: -Infinity };
}

document.addEventListener("keydown", (event) => {
  const isInAField = event.target.matches("input, select");
  if (event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "z" && !isInAField && undoable.length) act(undo);
    return;
  }
  if (!byId("list").hidden && /^Arrow(Up|Down)$/.test(event.key) && event.target !== byId("among")) {
    event.preventDefault();
    moveFocus(event.key === "ArrowDown" ? 1 : -1, [byId("query"), ...byId("rows").querySelectorAll("button")]);
  }
  if (byId("card").hidden || event.target === byId("key")) return;
  const goesOn = event.timeStamp - word.at < TYPING_MILLISECONDS && event.key.length === 1;
  if (word.isName || (goesOn && !isInAField && /[\p{L}.-]/u.test(event.key))) {
    event.preventDefault();
    if (event.key.length === 1) word.typed += event.key;
    return word.isName || retype();
  }
  if (/^\d$/.test(event.key) && !isInAField) {
    if (!goesOn) word = { typed: "", undoable: undoable.length, chosen: chosen && new Set(chosen) };
    Object.assign(word, { typed: word.typed + event.key, at: event.timeStamp });
  } else if (event.key !== "Shift") word = { at: -Infinity };
  const action = cardAction(event);
  if (action) {
    event.preventDefault();
    // A key that is held down must not label text after text.
    if (!event.repeat || /^Arrow(Up|Down)$/.test(event.key)) action();
  } else if (/^\p{L}$/u.test(event.key) || event.key === "Process") {
    byId("typed").focus(); // and the letter lands there
  }
});

setInterval(() => document.hidden || refresh(), POLL_MILLISECONDS);
act(start);
