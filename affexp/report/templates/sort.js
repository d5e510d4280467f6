// A click on a column's heading sorts its table, and a second click reverses the order.
for (const button of document.querySelectorAll("thead button")) {
  const heading = button.parentElement;
  const table = heading.closest("table");
  button.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = [...table.tBodies[0].rows];
    rows.sort((a, b) => order(a.cells[heading.cellIndex], b.cells[heading.cellIndex], sign));
    table.tBodies[0].append(...rows);
  });
}

// An undefined metric comes last in both directions.
function order(a, b, sign) {
  const [x, y] = [a.dataset.number, b.dataset.number];
  if (x === undefined) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  return x && y ? sign * (x - y) : !x - !y;
}
