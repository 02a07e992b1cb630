// Sends the answers to our own server until they arrive, and shows its reply.
"use strict";
{
  const form = document.querySelector("#answers");
  const $ = (selector, within = form) => within.querySelector(selector);
  const SEND_MS = 30000;

  function setSending(busy) {
    $("#send").disabled = $("#back").disabled = $("#help").disabled = busy;
    $("#send").textContent = busy ? words.sending : words.send;
    form.classList.toggle("sending", busy);
  }

  async function deliver(attempt = 0) {
    const request = new AbortController();
    setTimeout(() => request.abort(), SEND_MS);
    try {
      const body = new URLSearchParams(new FormData(form));
      const reply = await fetch(location.href, { method: "POST", body, signal: request.signal });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      // The answers have passed this page's checks, so it is the settings that differ.
      if ($("#sent-back", page)) {
        setSending(false);
        $("#message").textContent = words.reload;
        return;
      }
      // Anything else came from a proxy or a Wi-Fi sign-in page, or is a fault that may pass.
      if (!$("#outcome", page) || reply.status === 429 || reply.status >= 500) throw new Error(reply.statusText);
      if (reply.ok) form.dispatchEvent(new Event("saved"));
      $("main", document).replaceWith($("main", page));
      $("#outcome h1", document).focus();
      $("[data-follow]", document)?.click();
    } catch {
      // The answers may be stored, and only the reply lost.
      $("#message").textContent = attempt < 3 ? words.unsure : `${words.unsure} ${words.advice}`;
      setTimeout(deliver, Math.min(1000 * 2 ** attempt, 15000), attempt + 1);
    }
  }

  form.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    setSending(true);
    deliver();
  });
}
