const REFRESH_MS = 2000;

// The cookie has taken over, so the token need not stay in the address bar or the history.
history.replaceState(null, "", location.pathname);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(location.pathname);
    if (!response.ok) throw new Error(await response.text());
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
    // Replacing a button or a link between press and release would drop the click.
    if (!shown.isEqualNode(fresh) && !shown.querySelector(":active")) {
      const focused = shown.contains(document.activeElement) && document.activeElement.textContent;
      shown.replaceWith(fresh);
      [...fresh.querySelectorAll("a, button")].find((each) => each.textContent === focused)?.focus();
    }
    stale.textContent = "";
  } catch (error) {
    stale.textContent = `Not up to date: ${error.message}`;
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
