// The map and the grid.
const stage = new Stage(ui.clip, ui.head, null);
const state = { map: null, point: null, like: null, cards: [], chosen: new Set(), certified: false, turn: 0 };
const colourOf = (index) => `hsl(${(170 + 137.5 * index) % 360} 65% ${index % 2 ? 60 : 45}%)`;

async function call(name, fields) {
  const reply = (await server.explore({ project, name, ...fields }).catch(() => undefined)) ?? { error: "spectro does not answer, so nothing was saved." };
  if (name !== "media" || reply.error) setText(ui.notice, reply.error ?? "");
  ui.notice.hidden = !ui.notice.textContent;
  if (reply.event) dispatchEvent(new CustomEvent("spectro:keep", { detail: reply.event })); // The review screen's outbox takes it.
  return reply.error ? null : reply;
}

async function load(id) {
  const reply = await call("media", { clip: id });
  return reply && stage.decode(reply);
}

function play(media) {
  if (media) stage.show({ start_s: media.start_s, duration_s: media.end_s - media.start_s }, media);
}

async function loadMap() {
  if (!element.offsetParent) return;
  if (!state.map && !ui.notice.textContent.startsWith("Listening")) setText(ui.notice, "Drawing the map…");
  state.map = await call("map", { colour_by: ui.colour.value });
  ui.explorer.hidden = !state.map;
  if (!state.map) return void setTimeout(loadMap, 1500);
  const { classes, fields, legend } = state.map;
  fill(ui.colour, fields, () => [new Option("Label", ""), ...fields.map((name) => new Option(name, name))]);
  fill(ui.seek, classes, () => [new Option("Choose a class", ""), ...classes.map((name) => new Option(name, name))]);
  fill(ui.legend, legend, () => legend.map((name, index) => make("span", name, { style: `border-color: ${colourOf(index)}` })));
  drawMap();
  if (!state.cards.length) loadGrid();
}

function placeOf([x, y]) {
  return [10 + x * (ui.map.clientWidth - 20), 10 + y * (ui.map.clientHeight - 20)];
}

function drawMap() {
  if (!state.map) return;
  [ui.map.width, ui.map.height] = [ui.map.clientWidth * devicePixelRatio, ui.map.clientHeight * devicePixelRatio];
  const pen = ui.map.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = getComputedStyle(ui.explorer).color;
  const marked = new Set([state.point, ...state.cards.map((card) => card.id)]);
  const { ids, points, colours } = state.map;
  const circle = (index, radius) => {
    pen.beginPath();
    pen.arc(...placeOf(points[index]), radius, 0, 7);
  };
  ids.forEach((_, index) => {
    circle(index, ids.length > 2000 ? 1.8 : 3);
    pen.fillStyle = colourOf(colours[index]);
    pen.fill();
  });
  ids.forEach((id, index) => marked.has(id) && (circle(index, id === state.point ? 8 : 4.5), pen.stroke()));
}

async function loadGrid() {
  const turn = ++state.turn;
  const asked = state.like || ui.seek.value;
  const reply = asked && (await call("grid", { like: state.like, seek: ui.seek.value || null }));
  const media = await Promise.all((reply?.cards ?? []).map((card) => load(card.id)));
  if (turn !== state.turn) return;
  Object.assign(state, { cards: reply?.cards ?? [], chosen: new Set(), certified: reply?.certified, label: ui.seek.value, id: randomId() });
  setText(ui.found, !reply ? "" : state.label ? `${reply.found} so far. Tick those that are.` : "Choose the class that these would be.");
  const hint = asked ? "Nothing is left to show." : "Choose a class, upload an example, or click a point and then “More like this”.";
  ui.grid.replaceChildren(...(state.cards.length ? state.cards.map((card, index) => tile(card, media[index])) : [make("p", hint, { className: "sp-muted" })]));
  drawChoice();
  drawMap();
}

function tile(card, media) {
  const picture = make("canvas", "", { width: 300, height: 150, title: `Play ${card.title}`, tabIndex: 0, onclick: () => play(media) });
  picture.addEventListener("keydown", (event) => event.key === "Enter" && play(media));
  if (media) picture.getContext("2d").drawImage(media.image, 0, 0, 300, 150);
  const tick = make("button", "");
  tick.onclick = () => {
    if (!state.chosen.delete(card.id)) state.chosen.add(card.id);
    drawChoice();
  };
  const node = make("div", "", { className: "ex-tile" });
  node.dataset.clip = card.id;
  node.append(picture, tick);
  return node;
}

function drawChoice() {
  for (const node of ui.grid.querySelectorAll(".ex-tile")) {
    const chosen = state.chosen.has(node.dataset.clip);
    node.lastChild.className = chosen ? "rv-marked" : "";
    setText(node.lastChild, chosen ? `✓ ${state.label || "Yes"}` : "No");
  }
  ui.save.disabled = !state.cards.length || !state.label;
  setText(ui.save, `Save ${state.chosen.size} yes and ${state.cards.length - state.chosen.size} no`);
}

function search(like) {
  state.like = like;
  loadGrid();
}

ui.map.onclick = async (event) => {
  const distances = state.map.points.map(placeOf).map(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY));
  state.point = state.map.ids[distances.indexOf(distances.reduce((a, b) => Math.min(a, b)))];
  ui.more.disabled = false;
  drawMap();
  play(await load(state.point));
};
ui.more.onclick = () => search(state.point);
ui.colour.onchange = loadMap;
ui.seek.onchange = () => search(state.label ? null : state.like); // An example belongs to the class first chosen for it.
ui.pick.onclick = () => ui.example.click();
ui.example.onchange = async () => {
  setText(ui.found, "Listening to the example…");
  search((await call("example", { path: (await upload(ui.example.files[0])).path }))?.like ?? null);
};
for (const [button, all] of [[ui.all, true], [ui.none, false]]) {
  button.onclick = () => {
    state.chosen = new Set(all ? state.cards.map((card) => card.id) : []);
    drawChoice();
  };
}
ui.save.onclick = async () => {
  if (state.certified && !confirm("Saving ends the certificate, until another audit. Go on?")) return;
  const rejected = state.cards.map((card) => card.id).filter((id) => !state.chosen.has(id));
  ui.save.disabled = true;
  if (await call("judge", { id: state.id, label: state.label, confirmed: [...state.chosen], rejected })) await loadGrid().then(loadMap);
  drawChoice();
};
ui.back.onclick = async () => (await call("undo")) && loadGrid().then(loadMap);
new ResizeObserver(drawMap).observe(ui.map);
if (project) new IntersectionObserver(loadMap).observe(element);
