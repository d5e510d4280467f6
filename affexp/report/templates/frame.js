// MLflow shows a page from a blob in a sandboxed frame. There the page has no folder, and the
// browser follows no link, not even to a place on the page itself.
if (location.protocol === "blob:") {
  for (const element of document.querySelectorAll(".needs-folder")) element.remove();
  for (const link of document.querySelectorAll('a[href]:not([href^="#"])')) {
    const text = Object.assign(document.createElement("span"), { title: link.getAttribute("href") });
    text.append(...link.childNodes);
    link.replaceWith(text);
  }
  document.getElementById("framed").hidden = false;
  addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link) return;
    event.preventDefault();
    const target = document.getElementById(decodeURIComponent(link.hash.slice(1)));
    for (let part = target; part; part = part.parentElement) {
      if (part.tagName === "DETAILS") part.open = true;
    }
    target.scrollIntoView();
  });
}
