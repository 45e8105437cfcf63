"use strict";
const { form, token, text, file, drop, remove, go, check, progress, problem, result, conclusion, findings, download, exhibit, keep, printer, sheets, statement } =
  Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const printed = sheets.attachShadow({ mode: "closed" });
const SIGN_IN = "You may need to sign in to your network. Load this page again, and if that does not help, tell whoever runs the service.";
let pastedFile = null;

// A statement must never stand beside another text than its own.
let checking = null;
function clearAnswer() {
  checking?.abort();
  checking = null;
  result.hidden = true;
  progress.textContent = problem.textContent = "";
  check.removeAttribute("aria-disabled");
  for (const link of [download, exhibit]) URL.revokeObjectURL(link.href);
}

function fileChanged() {
  clearAnswer();
  text.disabled = file.files.length > 0;
  remove.hidden = !text.disabled;
}

function removeFile() {
  file.value = "";
  fileChanged();
}

// The message stands by the field that it is about, so that both are in the window.
function refuse(message, field) {
  (field === file ? drop : (field ?? go)).after(problem);
  problem.textContent = message;
  field?.focus({ preventScroll: true });
  problem.scrollIntoView({ block: "center" });
}

function request(chosen) {
  const headers = token ? { Authorization: `Bearer ${token.value.trim()}` } : {};
  if (!chosen) return { headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify({ text: text.value }) };
  const body = new FormData();
  body.append("file", chosen);
  return { headers, body };
}

// Each outcome is a function, since it is shown only if the check is still wanted.
async function outcome(chosen, signal) {
  // A browser will not read a file that was saved again after it was chosen.
  if (chosen && !(await chosen.arrayBuffer().catch(() => null))) {
    return () => {
      removeFile();
      refuse(`Nothing was checked: ${chosen.name} was changed or moved after you chose it. Choose it again.`, file);
    };
  }
  const response = await fetch("v1/statement", { method: "POST", signal, ...request(chosen) });
  if (response.ok) {
    const bytes = await response.blob();
    const page = await bytes.text();
    const parsed = new DOMParser().parseFromString(page, "text/html");
    if (parsed.title === "Watermark statement") return () => show(bytes, page, parsed, chosen);
  }
  const { detail } = (await response.json().catch(() => null)) ?? {};
  if (typeof detail !== "string") return () => refuse(`Nothing was checked: the reply (status ${response.status}) was not from the watermark service. ${SIGN_IN}`);
  if (response.status === 401) return () => refuse("That access token is not known. Check it, and try again.", token);
  return () => refuse(`Nothing was checked: ${detail}.`);
}

// Every finding, warning and unread part must show without reading to the statement's end.
function showConclusions(parsed) {
  const overview = parsed.querySelector(".overview");
  const [heading, ...rest] = overview ? overview.querySelectorAll(":scope > :not(h1)") : parsed.querySelectorAll("h2, body > h3, body > ul");
  conclusion.textContent = heading.textContent;
  findings.replaceChildren(...rest.map((element) => element.cloneNode(true)));
}

function show(bytes, page, parsed, chosen) {
  showConclusions(parsed);
  printed.replaceChildren(parsed.querySelector("style"), ...parsed.body.children);
  const stem = chosen?.name.replace(/(?<=.)\.[^.]*$/, "") ?? "watermark";
  download.download = `${stem}-statement.html`;
  download.href = URL.createObjectURL(bytes); // as they came, since the signature covers them all
  // What was pasted is in no file, so nobody could reproduce its hash without this copy.
  exhibit.hidden = keep.hidden = Boolean(chosen) && chosen !== pastedFile;
  exhibit.href = URL.createObjectURL(chosen ?? new Blob([text.value], { type: "text/plain" }));
  exhibit.download = chosen?.name ?? "text.txt";
  exhibit.textContent = `Download the ${chosen ? "file" : "text"} that was checked`;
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
  const [chosen] = file.files;
  if ((chosen ?? new Blob([text.value])).size > form.dataset.largest) return refuse(`That is too large: the limit is ${form.dataset.limit}. Split it${chosen ? ", or paste its text" : ""}.`);
  const { signal } = (checking = new AbortController());
  check.setAttribute("aria-disabled", "true");
  progress.textContent = "Checking…";
  go.scrollIntoView({ block: "nearest" });
  const unreached = () => refuse(`Nothing was checked: the service could not be reached. ${SIGN_IN}`);
  const finish = await outcome(chosen, signal).catch(() => unreached);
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
  removeFile();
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

function takeFile(event) {
  const { files, items } = event.dataTransfer ?? event.clipboardData;
  drop.classList.remove("over");
  if (!files.length) return;
  event.preventDefault();
  clearAnswer();
  if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) return refuse("That is a folder. Make a zip of it, and drop the zip.");
  if (files.length > 1) return refuse("Drop one file at a time, or put them all in a zip.");
  file.files = files;
  pastedFile = event.type === "paste" ? file.files[0] : null;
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
  target.addEventListener("drop", takeFile);
  // Word puts a picture of the words beside the words themselves, which are better evidence.
  target.addEventListener("paste", (event) => event.clipboardData.getData("text/plain").trim() || takeFile(event));
}
takeDrops(window);
