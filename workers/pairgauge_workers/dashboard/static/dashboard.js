const REFRESH_MS = 2000;
const PATIENCE_MS = 6000;

const notice = document.getElementById("stale");
let updated = new Date();

// The cookie and the key have taken over, so the token need not stay in the address bar.
const address = `${location.pathname}?key=${document.body.dataset.key}`;
history.replaceState(null, "", address + location.hash);

document.addEventListener("submit", (event) => {
  const { confirm: question, busy } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  else if (busy) event.submitter.dataset.says = busy;
});

// The Back button may bring the page back as it was left.
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const link = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(link.textContent);
    target.dataset.says = "Copied";
  } catch {
    // Over plain HTTP, only a page on loopback has the clipboard.
    getSelection().selectAllChildren(link);
    target.dataset.says = "Now press Ctrl-C";
  }
  setTimeout(() => delete target.dataset.says, REFRESH_MS);
});

// Changes only what differs, so that the focus, a selection and a click under way all last.
// Gives false if something had to be left as it was.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return true;
  const [old, parts] = [[...shown.childNodes], [...fresh.childNodes]];
  const isElement = shown.nodeType === Node.ELEMENT_NODE;
  if (isElement && shown.nodeName === fresh.nodeName && old.length === parts.length) {
    for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name === "open" || name === "data-says") continue; // These are the reader's doing.
      if (fresh.hasAttribute(name)) shown.setAttributeNode(fresh.getAttributeNode(name).cloneNode());
      else shown.removeAttribute(name);
    }
    return old.map((part, at) => update(part, parts[at])).every(Boolean);
  }
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(shown, true)) return false;
  if (isElement && shown.matches(":active")) return true;
  shown.replaceWith(fresh);
  return true;
}

function warn(reason) {
  notice.textContent = reason && `Not up to date since ${updated.toLocaleTimeString()}. ${reason}`;
  document.body.classList.toggle("stale", Boolean(reason));
}

async function refresh() {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  try {
    const response = await fetch(address, { signal: late.signal });
    const text = await response.text();
    const page = response.ok && new DOMParser().parseFromString(text, "text/html");
    if (!page) warn(text);
    else if (!update(document.querySelector("main"), page.querySelector("main"))) {
      warn("The text that you have selected is held as it was.");
    } else {
      updated = new Date();
      warn("");
    }
  } catch {
    warn("The server does not answer. Check that pairgauge serve is running.");
  }
  clearTimeout(timer);
  setTimeout(refresh, REFRESH_MS);
}

if (document.querySelector("main").dataset.live) setTimeout(refresh, REFRESH_MS);
