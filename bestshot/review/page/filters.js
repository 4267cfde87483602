// The controls that narrow what is shown. The address holds their values.

const FILTERS = ["source", "person", "since", "until", "min_quality", "max_quality"];

// As the API takes them. "Up to 79" holds every card that shows 79.
function currentFilter() {
  const { values } = here(), wanted = Object.fromEntries(FILTERS.map((name) => [name, values[name]]));
  return { ...wanted, max_quality: wanted.max_quality && Math.min(Math.floor(wanted.max_quality) + 0.9999, 100) };
}

function makeFilters(refresh) {
  const controls = [];
  const change = attempt(async (changes, step) => {
    remember({ ...changes, page: "" }, step);
    clear.hidden = !FILTERS.some((name) => here().values[name]);
    await refresh();
  });
  function narrow(changes) {
    change(changes, true);
    controls.forEach((show) => show());
  }

  // A choice always offers the value that the address has, whether or not the list does.
  function choice(name, options) {
    const node = el("select", { name, "aria-label": name, onchange: () => change({ [name]: node.value }, true) });
    let listed = "";
    function show(latest = options) {
      const value = here().values[name] ?? "", all = (options = latest).some((each) => each[0] === value) ? options : [...options, [value, value]];
      if (listed !== (listed = JSON.stringify(all))) node.replaceChildren(...all.map(([key, text]) => new Option(text, key)));
      node.value = value;
    }
    controls.push(show);
    show();
    return Object.assign(node, { show });
  }

  // A field that is half cleared has no value, and so no longer filters.
  function moment(name, title) {
    const write = () => change({ [name]: [day.value, clock.value].filter(Boolean).join("T") }, false);
    const day = el("input", { type: "date", name: `${name}_date`, max: "9999-12-31", "aria-label": `${title} date`, oninput: write });
    const clock = el("input", { type: "time", name, "aria-label": `${title} time`, oninput: write });
    const show = () => {
      const value = here().values[name] ?? "";
      [day.value, clock.value] = [/^\d{4}-\d\d-\d\d/, /\d\d:\d\d(:\d\d)?/].map((pattern) => value.match(pattern)?.[0] ?? "");
    };
    controls.push(show);
    show();
    return field(title, day, clock);
  }

  function quality(name, placeholder, label) {
    const node = el("input", { type: "number", name, min: 0, max: 100, placeholder, "aria-label": label,
      oninput: () => change({ [name]: node.value && Math.min(Math.max(node.value, 0), 100) }, false) });
    const show = () => (node.value = here().values[name] ?? "");
    controls.push(show);
    show();
    return node;
  }

  const clear = el("button", { hidden: !FILTERS.some((name) => here().values[name]),
    onclick: () => narrow(Object.fromEntries(FILTERS.map((name) => [name, ""]))) }, "Clear filters");
  const source = choice("source", [["", "All sources"]]);
  return {
    choice, narrow, clear,
    source: field("Source", source),
    showSources: (sources) => source.show([["", "All sources"], ...sources.map(({ name, label }) => [name, label])]),
    times: [moment("since", "From"), moment("until", "To")],
    quality: field("Quality", quality("min_quality", 0, "Least quality"), "to", quality("max_quality", 100, "Highest quality")),
  };
}
