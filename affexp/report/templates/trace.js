"use strict";
// Users' text only ever goes through textContent.
const byId = (id) => document.getElementById(id);
const [emotion, layer] = [byId("emotion"), byId("layer")];
const labels = [...emotion.options].map((option) => option.textContent);
const texts = [...document.querySelectorAll(".text")];
const tokens = texts.flatMap((text) => [...text.children]);
const places = new Map(tokens.map((token, place) => [token, place]));
const bytes = atob(byId("scores").textContent);
const STEPS = Number(byId("scores").dataset.steps);
const FULL_SHADE = 3, WINDOW = 12, STRONGEST = 6, PASSAGES = 5;
let current = null;

// Little-endian 16-bit integers, layers x tokens x labels.
function score(place, label) {
  const at = 2 * ((layer.selectedIndex * tokens.length + place) * labels.length + label);
  return (((bytes.charCodeAt(at + 1) << 24) >> 16) | bytes.charCodeAt(at)) / STEPS;
}

const isTemplate = (token) => token.classList.contains("template");
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

const shade = (value) =>
  `rgb(var(${value < 0 ? "--below" : "--above"}) / ${Math.min(1, Math.abs(value) / FULL_SHADE)})`;

// Every stretch of WINDOW tokens within one text or message, or the whole of a shorter one.
const windows = [];
for (const text of texts) {
  let run = [];
  for (const token of [...text.children, null]) {
    if (token && !isTemplate(token)) {
      run.push(places.get(token));
      continue;
    }
    const length = Math.min(WINDOW, run.length);
    for (const start of run.slice(0, run.length - length + 1)) windows.push({ start, length });
    run = [];
  }
}

// The windows of the highest mean score that do not overlap.
function strongestPassages(label, count) {
  const sums = [0];
  tokens.forEach((_, place) => sums.push(sums[place] + score(place, label)));
  const mean = ({ start, length }) => (sums[start + length] - sums[start]) / length;
  const found = [];
  for (let left = windows; left.length && found.length < count; ) {
    const best = left.reduce((one, other) => (mean(other) > mean(one) ? other : one));
    found.push({ ...best, mean: mean(best) });
    left = left.filter((w) => w.start >= best.start + best.length || w.start + w.length <= best.start);
  }
  return found;
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function row(parts, act) {
  const [item, button] = [element("li", ""), element("button", "")];
  button.append(...parts);
  button.addEventListener("click", act);
  item.append(button);
  return item;
}

function peakOf({ start, length }, label) {
  const inside = Array.from({ length }, (_, offset) => start + offset);
  return tokens[inside.reduce((one, other) => (score(other, label) > score(one, label) ? other : one))];
}

function passageRow(passage, label, ...before) {
  const inside = tokens.slice(passage.start, passage.start + passage.length);
  const words = element("bdi", inside.map((token) => token.textContent).join(""));
  return row([...before, words, element("b", signed(passage.mean))], () => {
    choose(label);
    moveTo(peakOf(passage, label));
    current.parentElement.focus({ preventScroll: true });
  });
}

function inspect(token) {
  current?.classList.remove("current");
  (current = token).classList.add("current");
  const place = places.get(token), chosen = emotion.selectedIndex;
  byId("token").textContent = token.textContent ? JSON.stringify(token.textContent) : "part of a character";
  byId("score").textContent =
    `${isTemplate(token) ? "(template) " : ""}· ${labels[chosen]} ${signed(score(place, chosen))}`;
  const order = [...labels.keys()].sort((one, other) => score(place, other) - score(place, one));
  byId("strongest").replaceChildren(
    ...order.slice(0, STRONGEST).map((label, rank) => {
      const value = score(place, label);
      const item = row([element("bdi", labels[label]), element("b", signed(value))], () => {
        choose(label);
        byId("strongest").children[rank].firstChild.focus();
      });
      item.firstChild.style.backgroundColor = shade(value);
      return item;
    }),
  );
}

function moveTo(token) {
  inspect(token);
  token.scrollIntoView({ block: "nearest" });
}

function choose(label) {
  emotion.selectedIndex = label;
  tokens.forEach((token, place) => {
    const huge = isTemplate(token) && !token.previousSibling;
    token.style.backgroundColor = huge ? "" : shade(score(place, label));
  });
  const passages = strongestPassages(label, PASSAGES);
  byId("chosen").textContent = labels[label];
  byId("passages").replaceChildren(...passages.map((passage) => passageRow(passage, label)));
  inspect(current ?? peakOf(passages[0], label));
}

// Lists each emotion's strongest passage, the strongest first, and returns that one's emotion.
function survey() {
  const best = labels.map((_, label) => strongestPassages(label, 1)[0]);
  const order = [...labels.keys()].sort((one, other) => best[other].mean - best[one].mean);
  byId("overview").replaceChildren(
    ...order.map((label) => passageRow(best[label], label, element("em", labels[label]))),
  );
  return order[0];
}

const visible = (text) => [...text.children].filter((t) => byId("show-template").checked || !isTemplate(t));

for (const text of texts) {
  text.addEventListener("pointerover", ({ target }) => places.has(target) && inspect(target));
  text.addEventListener("focus", () => {
    if (current.parentElement !== text) inspect(text.querySelector(":not(.template)"));
  });
  text.addEventListener("keydown", (event) => {
    const shown = visible(text), at = shown.indexOf(current);
    const forward = getComputedStyle(text).direction === "rtl" ? -1 : 1;
    const next = { ArrowRight: at + forward, ArrowLeft: at - forward, Home: 0, End: shown.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    moveTo(shown[Math.max(0, Math.min(next, shown.length - 1))]);
  });
}
emotion.addEventListener("change", () => choose(emotion.selectedIndex));
layer.addEventListener("change", () => {
  survey();
  choose(emotion.selectedIndex);
});
byId("show-template").addEventListener("change", ({ target }) =>
  document.body.classList.toggle("bare", !target.checked),
);
choose(survey());
