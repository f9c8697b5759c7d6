// Sorting only. Every figure on the page, and the rank of every cell, was worked out beforehand.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach(other => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rank = row => Number(row.cells[column].dataset.rank);
    const body = table.tBodies[0];
    for (const row of [...body.rows].sort((a, b) => sign * (rank(a) - rank(b)))) body.append(row);
  }));
}
