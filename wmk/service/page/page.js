"use strict";
const { form, token, text, file, drop, remove, check, progress, problem, result, conclusion, tally, download, statement } =
  Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));

// A statement must never stand beside another text than its own.
let checking = null;
function clearAnswer() {
  checking?.abort();
  checking = null;
  result.hidden = true;
  progress.textContent = problem.textContent = "";
  check.removeAttribute("aria-disabled");
  URL.revokeObjectURL(download.href);
}

function fileChanged() {
  clearAnswer();
  text.disabled = file.files.length > 0;
  remove.hidden = !text.disabled;
}

function refuse(message, field) {
  problem.textContent = message;
  (field ?? problem).scrollIntoView({ block: "center" });
  field?.focus();
}

function request() {
  const headers = token ? { Authorization: `Bearer ${token.value.trim()}` } : {};
  if (!file.files.length) {
    headers["Content-Type"] = "application/json";
    return { headers, body: JSON.stringify({ text: text.value }) };
  }
  const body = new FormData();
  body.append("file", file.files[0]);
  return { headers, body };
}

async function whyRefused(response) {
  if (response.status === 401) return "That access token is not known. Check it, and try again.";
  const answer = await response.json().catch(() => null); // a proxy's refusal is not JSON
  return `Nothing was checked: ${answer?.detail ?? `the service answered with error ${response.status}`}.`;
}

// A finding, a failure or an unread part must show without reading to the statement's end.
function showConclusions(page) {
  const parsed = new DOMParser().parseFromString(page, "text/html");
  const said = (selector) => [...parsed.querySelectorAll(selector)].map((element) => element.textContent);
  const headings = said("article h2");
  const counted = [...new Set(headings)].map((own) => `${own}: ${headings.filter((other) => other === own).length}`);
  const lines = [...(headings.length > 1 ? counted : []), ...said("body > ul > li")];
  conclusion.textContent = headings.length > 1 ? `The file holds ${headings.length} texts` : headings[0];
  tally.replaceChildren(...lines.map((line) => Object.assign(document.createElement("li"), { textContent: line })));
}

function show(bytes, page) {
  showConclusions(page);
  download.href = URL.createObjectURL(bytes); // as they came, since the signature covers them all
  statement.srcdoc = page;
  result.hidden = false;
  conclusion.focus();
  result.scrollIntoView();
}

async function submit(event) {
  event.preventDefault();
  if (checking) return;
  clearAnswer();
  if (token && !/^[!-~]+$/.test(token.value.trim())) return refuse("Enter your access token, exactly as you got it.", token);
  if (!file.files.length && !text.value.trim()) return refuse("Paste a text, or choose a file.", text);
  if (file.files[0]?.size > form.dataset.largest) return refuse("That file is too large. Split it, or paste its text.");
  const { signal } = (checking = new AbortController());
  check.setAttribute("aria-disabled", "true");
  progress.textContent = "Checking…";
  let finish;
  try {
    const response = await fetch("v1/statement", { method: "POST", signal, ...request() });
    if (response.ok) {
      const bytes = await response.blob();
      const page = await bytes.text();
      finish = () => show(bytes, page);
    } else {
      const message = await whyRefused(response);
      finish = () => refuse(message, response.status === 401 ? token : null);
    }
  } catch {
    finish = () => refuse("Nothing was checked: the service could not be reached, or the file could not be opened. Try again.");
  }
  if (signal.aborted) return;
  checking = null;
  clearAnswer();
  finish();
}

function fitStatement() {
  const height = statement.contentDocument.documentElement?.offsetHeight ?? 0;
  statement.style.height = `${height + 4}px`;
}

form.addEventListener("submit", submit);
text.addEventListener("input", clearAnswer);
file.addEventListener("change", fileChanged);
remove.addEventListener("click", () => {
  file.value = "";
  fileChanged();
  text.focus();
});
statement.addEventListener("load", () => {
  fitStatement();
  if (!result.hidden) result.scrollIntoView();
});
addEventListener("resize", fitStatement);
addEventListener("pageshow", fileChanged);

// Anywhere on the page, since a file that missed the box would be opened in its place.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  drop.classList.remove("over");
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1) return refuse("Drop one file at a time, or put them all in a zip.");
  file.files = files;
  fileChanged();
  check.focus();
});
