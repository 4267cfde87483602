// The ticked shots, which outlast paging and filtering, and the case that is made of them.

const MOST_TICKS = 800;
// For each id, whether it was ticked in a search by photo.
const ticked = new Map(JSON.parse(sessionStorage.ticked ?? "[]"));

function tick(ids, on, byPhoto = false) {
  for (const id of ids) {
    if (!on) ticked.delete(id);
    else if (ticked.size < MOST_TICKS) ticked.set(id, byPhoto || !!ticked.get(id));
    else warn(`At most ${MOST_TICKS} shots can be ticked. Export the filter instead.`);
  }
  sessionStorage.ticked = JSON.stringify([...ticked]);
  for (const box of document.querySelectorAll("input[data-shot]")) box.checked = ticked.has(box.dataset.shot);
  dispatchEvent(new Event("ticked"));
}

function tickBox(id, byPhoto) {
  const box = el("input", { type: "checkbox", "data-shot": id, checked: ticked.has(id), "aria-label": "Tick this shot",
    onchange: () => tick([id], box.checked, byPhoto) });
  return el("label", { class: "tick" }, box);
}

const caseButton = (title, wanted, attributes) => slowButton(title, "Packing…", async () => {
  const { id, name, problems } = await (await request("cases", "POST", Object.fromEntries(given(wanted())))).json();
  save(`api/cases/${id}?token=${token}`, name);
  if (problems.length) throw new Error(`The case is not whole: ${problems[0]}${problems.length > 1 ? `. Its page lists ${problems.length - 1} more` : ""}.`);
}, attributes);

function selectionBar(leaving) {
  const count = el("strong");
  const wanted = () => ({ ids: [...ticked.keys()], found_by_photo: [...ticked.keys()].filter((id) => ticked.get(id)) });
  const bar = el("div", { class: "row selection" }, count, caseButton("Export these as a case", wanted, { class: "primary" }),
    el("button", { onclick: () => tick([...ticked.keys()], false) }, "Untick all"));
  function draw() {
    [bar.hidden, count.textContent] = [!ticked.size, `${counted(ticked.size, "shot")} ticked`];
  }
  addEventListener("ticked", draw, { signal: leaving });
  draw();
  return bar;
}
