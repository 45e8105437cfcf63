"use strict";
const { form, token, text, file, drop, remove, check, progress, problem, result, conclusion, findings, download, printer, sheets, statement } =
  Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const printed = sheets.attachShadow({ mode: "closed" });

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

// The message stands by the field that it is about, so that both are in the window.
function refuse(message, field) {
  (field ?? progress).after(problem);
  problem.textContent = message;
  field?.focus({ preventScroll: true });
  problem.scrollIntoView({ block: "center" });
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

// Every finding, warning and unread part must show without reading to the statement's end.
function showConclusions(parsed) {
  const overview = parsed.querySelector(".overview");
  const [heading, ...rest] = overview ? overview.querySelectorAll(":scope > :not(h1)") : parsed.querySelectorAll("h2, body > h3, body > ul");
  conclusion.textContent = heading.textContent;
  findings.replaceChildren(...rest.map((element) => element.cloneNode(true)));
}

function show(bytes, page) {
  const parsed = new DOMParser().parseFromString(page, "text/html");
  showConclusions(parsed);
  printed.replaceChildren(parsed.querySelector("style"), ...parsed.body.children);
  const stem = file.files[0]?.name.replace(/(?<=.)\.[^.]*$/, "") ?? "watermark";
  download.download = `${stem}-statement.html`;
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
printer.addEventListener("click", () => print());
statement.addEventListener("load", () => {
  statement.contentDocument.querySelector(".overview")?.remove(); // it stands above the frame
  takeDrops(statement.contentDocument);
  fitStatement();
  if (!result.hidden) result.scrollIntoView();
});
addEventListener("resize", fitStatement);
addEventListener("pageshow", fileChanged);

function dropped(event) {
  const { files, items } = event.dataTransfer;
  drop.classList.remove("over");
  if (!files.length) return;
  event.preventDefault();
  clearAnswer();
  if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) return refuse("That is a folder. Make a zip of it, and drop the zip.");
  if (files.length > 1) return refuse("Drop one file at a time, or put them all in a zip.");
  file.files = files;
  fileChanged();
  check.focus();
}

// Anywhere on the page or the statement, since a file that missed the box would be opened in its place.
function takeDrops(target) {
  target.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  target.addEventListener("dragleave", () => drop.classList.remove("over"));
  target.addEventListener("drop", dropped);
}
takeDrops(window);
