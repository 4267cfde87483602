// The view, its filters and its page live in the address, as #view/argument?name=value.

const PAGE = 60;

function here() {
  const [path, parameters = ""] = location.hash.slice(1).split("?");
  const [view, argument = ""] = path.split("/");
  return { view, argument: decodeURIComponent(argument), values: Object.fromEntries(new URLSearchParams(parameters)) };
}

function link(view, argument = "", values = {}) {
  const parameters = String(query(values));
  return `#${view}${argument && `/${encoded(argument)}`}${parameters && `?${parameters}`}`;
}

// Changes some values without drawing the view anew. A step is one that Back undoes.
function remember(changes, step) {
  const { view, argument, values } = here();
  history[step ? "pushState" : "replaceState"](null, "", link(view || "shots", argument, { ...values, ...changes }));
}

const pageNumber = () => Math.min(Math.max(parseInt(here().values.page) || 1, 1), 1e6);

// Asks for the page that the address names, or for the last if there are no longer so many.
async function paged(path, values) {
  const asked = location.hash, answer = await get(`${path}?${query({ ...values, offset: (pageNumber() - 1) * PAGE })}`);
  const last = Math.max(Math.ceil(answer.total / PAGE), 1);
  if (pageNumber() <= last || location.hash !== asked) return answer;
  remember({ page: last > 1 ? last : "" }, false);
  return paged(path, values);
}

function makePager(refresh) {
  const turn = (title, step) => el("button", { onclick: attempt(async () => {
    remember({ page: pageNumber() + step > 1 ? pageNumber() + step : "" }, true);
    await refresh();
    scrollTo(0, 0);
  }) }, title);
  const [previous, next, total] = [turn("Previous", -1), turn("Next", 1), el("p", { class: "total" })];
  const buttons = el("div", { class: "row pager" }, previous, next);
  function show(count, ...nouns) {
    const first = (pageNumber() - 1) * PAGE, last = Math.min(first + PAGE, count);
    total.textContent = (count > PAGE ? `${(first + 1).toLocaleString()}–${last.toLocaleString()} of ` : "") + counted(count, ...nouns);
    [buttons.hidden, previous.disabled, next.disabled] = [count <= PAGE, !first, last >= count];
  }
  return { buttons, total, show };
}
