// Keys, and guards against labelling by accident. Every action is a plain form, and works without this script.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const boxes = [...document.querySelectorAll(".rows [type=checkbox]")];
const place = () => boxes.findIndex((box) => box.closest("li").contains(document.activeElement));
// What the page before this one sent, and from where.
const last = JSON.parse(sessionStorage.last ?? "{}");
sessionStorage.removeItem("last");
const DOUBLE_CLICK_MS = 400;
const shownAt = performance.now();
let sending = false;

function showSelection() {
  const count = boxes.filter((box) => box.checked).length;
  one("#all").checked = count === boxes.length;
  one("#all").indeterminate = count > 0 && count < boxes.length;
  one("#selected").textContent = count ? `${count} selected` : "Select all";
}

function focusRow(at) {
  const box = boxes[Math.max(0, Math.min(at, boxes.length - 1))];
  box.focus({ preventScroll: true });
  box.closest("li").scrollIntoView({ block: "nearest" });
}

// Returns whether the key meant something in a list.
function listKey(key, target) {
  const at = place();
  const row = boxes[at]?.closest("li");
  const step = { j: 1, k: -1, ...(row && { arrowdown: 1, arrowup: -1 }) }[key];
  if (step) focusRow(at + step);
  else if (row && key === "x") boxes[at].click();
  else if (row && key === "enter" && target === boxes[at]) one(".details", row).click();
  else if (row && (key === "s" || key === "h") && !boxes.some((box) => box.checked))
    one(key === "s" ? "button.spam" : "button.ham", row)?.click();
  else return false;
  return true;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  const target = event.target;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "escape") target.blur();
    if (key === "enter" && !event.shiftKey && target.matches("[name=text], .offers select")) {
      event.preventDefault();
      target.form.requestSubmit();
    }
    return;
  }
  // A key held down must not label a message that nobody has seen.
  if (sending || (event.repeat && "shuncbt".includes(key))) return;
  // Enter on a checkbox would press the form's first button, which labels.
  if ((boxes.length && listKey(key, target)) || (key === "enter" && target.matches("input"))) {
    return event.preventDefault();
  }
  const control = one(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.name === "scope") control.selectedIndex = (control.selectedIndex + 1) % control.length;
  else if (control.matches("[type=search], select")) control.focus();
  else control.click();
}

document.addEventListener("keydown", onKey);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  const button = event.submitter?.matches(".spam, .ham") && event.submitter.textContent;
  // The second half of a double click can land on the next page, at a message not yet read.
  // So can that of a key pressed twice, at a preview.
  const unread = (button && button === last.button) || one(".effect", event.target);
  const doubled = unread && performance.now() - shownAt < DOUBLE_CLICK_MS;
  if (sending || doubled || (question && !confirm(question))) return event.preventDefault();
  sending = true;
  setTimeout(() => (sending = false), 5000);
  if (event.target.method === "post") {
    const from = one(".question") ? last : { address: location.href, scrollY, row: place() };
    sessionStorage.last = JSON.stringify({ ...from, button });
  }
});
addEventListener("pageshow", () => (sending = false));

document.addEventListener("change", ({ target }) => {
  if (target.id === "all") boxes.forEach((box) => (box.checked = target.checked));
  if (target.type === "checkbox") showSelection();
});

// A choice picked by pointer applies at once. By keyboard that would cut the choosing short.
for (const select of document.querySelectorAll(":is(.filters, .offers) select")) {
  select.onpointerdown = () => (select.onchange = () => select.form.requestSubmit());
}

// Forms carry only text, so a chosen list goes as base64.
one("[type=file]")?.addEventListener("change", ({ target: { files, form } }) => {
  const reader = new FileReader();
  reader.onload = () => (form.elements.file.value = reader.result.split(",").pop());
  reader.readAsDataURL(files[0]);
  form.elements.name.value ||= files[0].name;
  form.elements.list.value = "";
});

// Keys label again as soon as a scope is picked.
one("select[name=scope]")?.addEventListener("change", ({ target }) => target.blur());

// After labelling in a list, come back to the same spot.
if (last.address === location.href && boxes.length) {
  scrollTo(0, last.scrollY);
  if (last.row >= 0) focusRow(last.row);
}

// A page that waits looks again, but not from a hidden tab, which would claim an item unseen.
const pause = one("[data-reload]")?.dataset.reload;
const selecting = () => String(getSelection()) !== "";
if (pause) setInterval(() => document.hidden || selecting() || location.reload(), 1000 * pause);

// The buttons must not hide the end of a text in silence.
const text = one(".single blockquote");
function showBelow() {
  const end = text.getBoundingClientRect().bottom - parseFloat(getComputedStyle(text).paddingBottom);
  one("#below").hidden = end <= one(".dock").getBoundingClientRect().top;
}
if (text) for (const type of ["pageshow", "scroll", "resize"]) addEventListener(type, showBelow);

// Going back in the history keeps what was typed into a refused form.
const back = one("#back");
if (back && history.length > 1) {
  back.hidden = false;
  back.onclick = () => history.back();
}

const report = one("iframe");
addEventListener("load", () => {
  if (!report) return;
  one("#drawing").hidden = true;
  report.contentDocument?.addEventListener("keydown", onKey);
  report.focus();
});

const trial = one("[name=text]");
trial?.setSelectionRange(trial.value.length, trial.value.length);
