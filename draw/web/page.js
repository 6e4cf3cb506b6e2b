// Shows what Python worked out. A notebook may hold this script many times.
if (!window.graphedit) {
  window.graphedit = true;
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const target = event.target.closest?.(`.graphedit ${selector}`);
      if (target) act(target, event);
    });

  const point = (cell) => {
    const figure = cell.closest("figure");
    const sources = new Set((cell.dataset.sources ?? "").split(" "));
    for (const other of figure.querySelectorAll(".cell")) {
      other.classList.toggle("pointed", other === cell);
      other.classList.toggle("lit", other !== cell && sources.has(other.dataset.cell));
    }
    const spanOf = (line) => Object.assign(document.createElement("span"), { textContent: line });
    figure.querySelector(".says").replaceChildren(...cell.dataset.says.split("\n").map(spanOf));
  };
  for (const type of ["pointerover", "pointerdown", "focusin"]) on(type, ".cell[data-says]", point);

  on("submit", "form", (form, event) => {
    event.preventDefault();
    const typed = [...form.querySelectorAll("input")].map((box) => box.value.trim().replace(/[−–]/, "-"));
    const given = typed.map(Number).join(" ");
    const { answer, slips, hint } = form.dataset;
    const readable = typed.every((text) => /^[-+]?\d+(\.\d+)?$/.test(text));
    const right = readable && given === answer;
    form.className = right ? "right" : "wrong";
    form.querySelector("output").textContent = right
      ? `✓ Yes, ${typed.join(", ")}.`
      : readable
        ? `✗ Not ${typed.join(", ")}. ${JSON.parse(slips)[given] ?? hint}`
        : "Type one number in each box.";
    if (right) form.nextElementSibling.open = true;
  });

  const unfold = (selector) => document.querySelectorAll(selector).forEach((each) => (each.open = true));
  on("click", ".reveal", () => unfold(".graphedit details"));
  window.addEventListener("beforeprint", () => unfold(".graphedit .action")); // paper has nothing to click on

  on("click", ".save", () => {
    const lines = [...document.querySelectorAll("[data-line]")].map((box) => `${box.dataset.line}: ${box.value}`);
    const text = [document.getElementById("code").textContent, ...lines, ""].join("\n");
    const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    Object.assign(document.createElement("a"), { href, download: "answers.txt" }).click();
  });
}
